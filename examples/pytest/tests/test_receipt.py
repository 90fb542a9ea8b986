from shop.receipt import money, receipt


def test_money():
    assert money(1250) == "$12.50"


def test_receipt_ends_with_the_total(cart):
    assert receipt(cart)[-1].startswith("Total $")
