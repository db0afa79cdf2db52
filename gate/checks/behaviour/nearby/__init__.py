"""Inputs near those of the tests, tried before and after the change."""
