from django.contrib.auth.decorators import login_required
from django.shortcuts import get_object_or_404, redirect, render

from catalog.models import Book

from .forms import CheckoutForm
from .services import OrderError, place_order


@login_required
def checkout(request, slug):
    book = get_object_or_404(Book.objects.published(), slug=slug)
    form = CheckoutForm(request.POST or None, initial={"country": request.user.profile.country})
    if form.is_valid():
        items = [(book, form.cleaned_data["quantity"])]
        try:
            order = place_order(request.user, items, form.cleaned_data["country"])
        except OrderError as error:
            form.add_error("quantity", str(error))
        else:
            return redirect("orders:detail", order.pk)
    return render(request, "form.html", {"form": form})


@login_required
def detail(request, pk):
    order = get_object_or_404(request.user.orders, pk=pk)
    return render(request, "orders/detail.html", {"order": order})
