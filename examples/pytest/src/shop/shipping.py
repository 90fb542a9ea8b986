"""Delivery charges, in cents."""

FEE = 500
FREE_FROM = 5000


def fee(subtotal):
    return 0 if subtotal >= FREE_FROM else FEE
