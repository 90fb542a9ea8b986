import pytest
from django.urls import reverse
from pytest_django.asserts import assertContains, assertNotContains, assertRedirects

from catalog.forms import ReviewForm

pytestmark = pytest.mark.django_db


class TestList:
    def test_empty(self, client):
        assertContains(client.get(reverse("catalog:list")), "No books found.")

    def test_shows_prices(self, client, book):
        assertContains(client.get(reverse("catalog:list")), "$10.00")

    def test_hides_drafts(self, client, make_book):
        make_book("Sanditon", is_published=False)
        assertNotContains(client.get(reverse("catalog:list")), "Sanditon")

    def test_search(self, client, book, make_book):
        make_book("Persuasion")
        assert list(client.get("/books/?q=emma").context["book_list"]) == [book]

    def test_pages(self, client, make_book):
        for number in range(7):
            make_book(f"Volume {number}")
        assert len(client.get("/books/?page=2").context["book_list"]) == 2


class TestDetail:
    def test_heading(self, client, book):
        assertContains(client.get(book.get_absolute_url()), "Emma by Jane Austen")

    def test_low_stock(self, client, make_book):
        assertContains(client.get(make_book("Rare", stock=2).get_absolute_url()), "Only 2 left")

    def test_reviews(self, client, book, user):
        book.reviews.create(user=user, rating=4, text="Witty")
        assertContains(client.get(book.get_absolute_url()), "<cite>ada</cite>")

    def test_unknown(self, client):
        assert client.get("/books/nothing/").status_code == 404


class TestReview:
    @pytest.mark.parametrize(("rating", "field"), [(6, "rating"), (1, "text")])
    def test_form_errors(self, rating, field):
        assert list(ReviewForm({"rating": rating}).errors) == [field]

    def test_needs_login(self, client, book):
        assert client.get("/books/emma/review/").url.startswith("/accounts/login/")

    def test_second_review_replaces_the_first(self, user_client, book):
        user_client.post("/books/emma/review/", {"rating": 2})
        assertRedirects(user_client.post("/books/emma/review/", {"rating": 5}), "/books/emma/")
        assert book.reviews.get().rating == 5
