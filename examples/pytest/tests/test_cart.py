from shop.cart import Cart


def test_count(cart):
    assert cart.count() == 2


def test_remove(cart):
    cart.remove("pen")
    assert cart.products == ["mug"]


def test_subtotal(cart):
    assert cart.subtotal() == 1000


def test_total(cart):
    assert cart.total() > cart.subtotal()


def test_books_are_not_taxed():
    cart = Cart()
    cart.add("book")
    assert cart.total() == 1200
