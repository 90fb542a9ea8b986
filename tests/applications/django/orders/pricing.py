"""Discounts, shipping and tax."""

from decimal import ROUND_HALF_UP, Decimal

TAX_RATES = {"DE": Decimal("0.07"), "FR": Decimal("0.055")}
FREE_SHIPPING_FROM = Decimal("50")


def to_cents(amount):
    return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def line_total(price, quantity):
    discount = Decimal("0.10") if quantity >= 5 else 0
    return to_cents(price * quantity * (1 - discount))


def shipping(subtotal, country="US"):
    if subtotal >= FREE_SHIPPING_FROM:
        return Decimal("0")
    return Decimal("4") if country == "US" else Decimal("9")


def tax(subtotal, country):
    return to_cents(subtotal * TAX_RATES.get(country, 0))


def total(subtotal, country):
    return subtotal + shipping(subtotal, country) + tax(subtotal, country)
