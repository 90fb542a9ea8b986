from decimal import Decimal

import pytest
from rest_framework.test import APIClient

from catalog.models import Author, Book
from orders.services import place_order


@pytest.fixture
def user(django_user_model):
    return django_user_model.objects.create_user("ada", "ada@example.com", "correct horse")


@pytest.fixture
def user_client(client, user):
    client.force_login(user)
    return client


@pytest.fixture
def api():
    return APIClient()


@pytest.fixture
def author(db):
    return Author.objects.create(name="Jane Austen")


@pytest.fixture
def make_book(author):
    def make(title, **fields):
        defaults = {"isbn": f"{Book.objects.count():013}", "price": Decimal("10.00"), "stock": 10}
        return Book.objects.create(title=title, author=author, **defaults | fields)

    return make


@pytest.fixture
def book(make_book):
    return make_book("Emma", isbn="9780141439587")


@pytest.fixture
def order(user, book):
    return place_order(user, [(book, 2)], "US")
