"""Prices are in cents."""


def total(prices):
    return sum(prices)
