import pytest

from shop.catalog import price


def test_price():
    assert price("mug") == 800


def test_unknown_product():
    with pytest.raises(KeyError):
        price("yacht")
