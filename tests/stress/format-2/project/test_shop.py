import shop


def test_total():
    assert shop.total(1) == 2


def test_tax():
    assert shop.RATE == 2


def test_name():
    assert shop.name() == "shop"


def test_broken():
    assert shop.name() == ""
