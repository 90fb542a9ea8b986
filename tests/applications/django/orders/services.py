from django.db import transaction

from .models import Order
from .signals import order_placed


class OrderError(Exception):
    pass


@transaction.atomic
def place_order(user, items, country):
    """Reserve the stock and confirm the order."""
    order = Order.objects.create(user=user, country=country)
    for book, quantity in items:
        if quantity > book.stock:
            raise OrderError(f"Not enough copies of {book.title}.")
        book.stock -= quantity
        book.save(update_fields=["stock"])
        order.lines.create(book=book, quantity=quantity, price=book.price)
    order_placed.send(Order, order=order)
    return order


@transaction.atomic
def cancel_order(order):
    if order.status != Order.Status.PLACED:
        raise OrderError("This order can no longer be cancelled.")
    for line in order.lines.all():
        line.book.stock += line.quantity
        line.book.save()
    order.status = Order.Status.CANCELLED
    order.save()
