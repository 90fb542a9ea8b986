from django.core.mail import send_mail
from django.dispatch import Signal, receiver
from django.template.loader import render_to_string

order_placed = Signal()


@receiver(order_placed)
def send_confirmation(sender, order, **kwargs):
    body = render_to_string("orders/confirmation.txt", {"order": order})
    send_mail(f"Your order {order.reference}", body, None, [order.user.email])
