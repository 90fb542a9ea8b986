from django.contrib.auth.decorators import login_required
from django.shortcuts import get_object_or_404, redirect, render
from django.views.generic import DetailView, ListView

from .forms import ReviewForm
from .models import Book


class BookListView(ListView):
    paginate_by = 5

    def get_queryset(self):
        books = Book.objects.published().select_related("author")
        if term := self.request.GET.get("q"):
            books = books.search(term)
        return books


class BookDetailView(DetailView):
    queryset = Book.objects.published()


@login_required
def add_review(request, slug):
    book = get_object_or_404(Book, slug=slug)
    form = ReviewForm(request.POST or None)
    if form.is_valid():
        book.reviews.update_or_create(user=request.user, defaults=form.cleaned_data)
        return redirect(book)
    return render(request, "form.html", {"form": form})
