from decimal import Decimal

import pytest
from django.template import Context, Template

from catalog.templatetags.shop import money


def test_money():
    assert money(Decimal("1234.5")) == "$1,234.50"


@pytest.mark.parametrize(("rating", "text"), [(None, "Not rated yet"), (3.6, "★★★★☆")])
def test_stars(rating, text):
    assert Template("{% load shop %}{% stars rating %}").render(Context({"rating": rating})) == text
