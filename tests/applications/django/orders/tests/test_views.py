from django.urls import reverse
from pytest_django.asserts import assertContains

CHECKOUT = "/orders/checkout/emma/"


def test_checkout_needs_login(client, book):
    assert client.get(CHECKOUT).status_code == 302


def test_checkout_suggests_the_country(user_client, book):
    assertContains(user_client.get(CHECKOUT), 'value="US" selected')


def test_checkout(user_client, book):
    response = user_client.post(CHECKOUT, {"quantity": 2, "country": "DE"}, follow=True)
    assertContains(response, "Total: $30.40")


def test_checkout_reports_a_shortage(user_client, book):
    assertContains(user_client.post(CHECKOUT, {"quantity": 15, "country": "US"}), "Not enough")


def test_detail(user_client, order):
    assertContains(user_client.get(reverse("orders:detail", args=[order.pk])), "2 x Emma")


def test_orders_are_private(admin_client, order):
    assert admin_client.get(reverse("orders:detail", args=[order.pk])).status_code == 404
