import pytest


@pytest.fixture
def payload(author):
    return {"title": "Persuasion", "author": author.pk, "isbn": "9780306406157", "price": "6.50"}


def test_list_is_paginated(api, make_book):
    for number in range(12):
        make_book(f"Volume {number}")
    page = api.get("/api/books/").json()
    assert (page["count"], len(page["results"])) == (12, 10)


def test_detail(api, book):
    assert api.get(f"/api/books/{book.pk}/").json()["author_name"] == "Jane Austen"


def test_rating(api, book, user):
    book.reviews.create(user=user, rating=4)
    assert api.get(f"/api/books/{book.pk}/rating/").json() == {"average": 4, "count": 1}


def test_customers_cannot_create(api, user, payload):
    api.force_authenticate(user)
    assert api.post("/api/books/", payload).status_code == 403


def test_staff_can_create(api, admin_user, payload):
    api.force_authenticate(admin_user)
    response = api.post("/api/books/", payload)
    assert (response.status_code, response.json()["stock"]) == (201, 0)


@pytest.mark.parametrize(("field", "value"), [("price", "0"), ("isbn", "123"), ("title", "")])
def test_validation(api, admin_user, payload, field, value):
    api.force_authenticate(admin_user)
    assert list(api.post("/api/books/", payload | {field: value}).json()) == [field]
