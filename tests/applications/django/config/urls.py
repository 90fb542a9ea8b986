from django.contrib import admin
from django.urls import include, path
from rest_framework.routers import DefaultRouter

from catalog.api import BookViewSet
from orders.api import OrderViewSet

router = DefaultRouter()
router.register("books", BookViewSet)
router.register("orders", OrderViewSet, basename="order")

urlpatterns = [
    path("admin/", admin.site.urls),
    path("api/", include(router.urls)),
    path("accounts/", include("accounts.urls")),
    path("books/", include("catalog.urls")),
    path("orders/", include("orders.urls")),
]
