from shop.shipping import fee


def test_small_orders_pay():
    assert fee(1000) == 500


def test_large_orders_ship_free():
    assert fee(5000) == 0
