import pytest

from orders.models import Order
from orders.services import OrderError, cancel_order, place_order


def test_reference():
    assert Order(pk=42).reference == "ORD-00042"


def test_total(order):
    assert order.total() == 24


def test_stock_is_reserved(order, book):
    book.refresh_from_db()
    assert book.stock == 8


def test_shortage_rolls_back(user, book):
    with pytest.raises(OrderError):
        place_order(user, [(book, 11)], "US")
    assert not Order.objects.exists()


def test_confirmation(user, book, mailoutbox):
    place_order(user, [(book, 1)], "US")
    [mail] = mailoutbox
    assert (mail.from_email, mail.to) == ("shop@example.com", ["ada@example.com"])
    assert "We charged $14.00" in mail.body


def test_cancel_restocks(order, book):
    cancel_order(order)
    book.refresh_from_db()
    assert book.stock == 10


def test_shipped_orders_stay(order):
    order.status = Order.Status.SHIPPED
    with pytest.raises(OrderError):
        cancel_order(order)
