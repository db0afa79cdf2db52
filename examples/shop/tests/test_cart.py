import unittest

from shop.cart import total


class TotalTest(unittest.TestCase):
    def test_prices_add_up(self):
        self.assertEqual(total([250, 300]), 550)

    def test_an_empty_cart_is_free(self):
        self.assertEqual(total([]), 0)
