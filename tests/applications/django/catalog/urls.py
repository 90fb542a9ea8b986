from django.urls import path

from . import views

app_name = "catalog"
urlpatterns = [
    path("", views.BookListView.as_view(), name="list"),
    path("<slug:slug>/", views.BookDetailView.as_view(), name="detail"),
    path("<slug:slug>/review/", views.add_review, name="review"),
]
