from pytest_django.asserts import assertContains


def test_search_by_isbn(admin_client, book):
    assertContains(admin_client.get("/admin/catalog/book/", {"q": book.isbn}), "Emma")


def test_unpublish(admin_client, book):
    admin_client.post("/admin/catalog/book/", {"action": "unpublish", "_selected_action": book.pk})
    book.refresh_from_db()
    assert not book.is_published
