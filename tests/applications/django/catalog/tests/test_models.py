import pytest
from django.core.exceptions import ValidationError

from catalog.models import Book


def test_str(book):
    assert str(book) == "Emma by Jane Austen"


def test_slug_comes_from_the_title(make_book):
    assert make_book("Mansfield Park").slug == "mansfield-park"


def test_url(book):
    assert book.get_absolute_url() == "/books/emma/"


@pytest.mark.parametrize(("stock", "low"), [(0, False), (3, True), (4, False)])
def test_low_stock(stock, low):
    assert Book(stock=stock).is_low_on_stock is low


def test_average_rating(book, user, admin_user):
    book.reviews.create(user=user, rating=5)
    book.reviews.create(user=admin_user, rating=2)
    assert book.average_rating() == 3.5


@pytest.mark.parametrize("term", ["emm", "austen"])
def test_search(book, term):
    assert list(Book.objects.search(term)) == [book]


def test_isbn_is_validated(book):
    book.isbn = "9780141439588"
    with pytest.raises(ValidationError, match="valid ISBN"):
        book.full_clean()
