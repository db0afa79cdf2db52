"""Outcomes, and fitting and measuring the critic on them."""
