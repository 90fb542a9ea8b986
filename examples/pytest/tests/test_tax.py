from shop.tax import is_exempt


def test_only_books_are_exempt():
    assert is_exempt("book")
    assert not is_exempt("mug")
