from decimal import Decimal

import pytest

from orders import pricing


@pytest.mark.parametrize(("quantity", "expected"), [(1, 10), (4, 40), (5, 45)])
def test_line_total(quantity, expected):
    assert pricing.line_total(Decimal(10), quantity) == expected


@pytest.mark.parametrize(
    ("subtotal", "country", "cost"), [(49, "US", 4), (49, "DE", 9), (50, "DE", 0)]
)
def test_shipping(subtotal, country, cost):
    assert pricing.shipping(Decimal(subtotal), country=country) == cost


@pytest.mark.parametrize(("country", "expected"), [("US", "0"), ("DE", "1.40"), ("FR", "1.10")])
def test_tax(country, expected):
    assert pricing.tax(Decimal(20), country) == Decimal(expected)


def test_halves_round_up():
    assert pricing.to_cents(Decimal("0.125")) == Decimal("0.13")


def test_total():
    assert pricing.total(Decimal(20), "DE") == Decimal("30.40")
