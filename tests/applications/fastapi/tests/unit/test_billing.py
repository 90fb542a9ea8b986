from datetime import date

import pytest

from app import billing
from app.currency import convert, load_rates


@pytest.mark.parametrize(("minutes", "rounded"), [(0, 0), (1, 15), (15, 15), (16, 30)])
def test_round_up(minutes, rounded):
    assert billing.round_up(minutes) == rounded


def test_charge():
    assert billing.charge(50, 6000) == 6000


@pytest.mark.parametrize(("days", "day"), [(0, 1), (1, 4), (2, 4)])
def test_due_date_skips_weekends(days, day):
    assert billing.due_date(date(2024, 3, 1), days) == date(2024, 3, day)


@pytest.mark.parametrize(("source", "target", "cents"), [("USD", "EUR", 50), ("EUR", "USD", 200)])
def test_convert(source, target, cents):
    assert convert(100, source, target, {"USD": 1, "EUR": 0.5}) == cents


def test_rates_are_in_dollars():
    assert load_rates()["USD"] == 1
