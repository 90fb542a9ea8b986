from django.urls import path

from . import views

app_name = "orders"
urlpatterns = [
    path("checkout/<slug:slug>/", views.checkout, name="checkout"),
    path("<int:pk>/", views.detail, name="detail"),
]
