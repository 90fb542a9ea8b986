from rest_framework import permissions, viewsets
from rest_framework.decorators import action
from rest_framework.response import Response

from .models import Book
from .serializers import BookSerializer


class IsStaffOrReadOnly(permissions.BasePermission):
    def has_permission(self, request, view):
        return request.method in permissions.SAFE_METHODS or request.user.is_staff


class BookViewSet(viewsets.ModelViewSet):
    queryset = Book.objects.published()
    serializer_class = BookSerializer
    permission_classes = [IsStaffOrReadOnly]

    @action(detail=True)
    def rating(self, request, pk=None):
        book = self.get_object()
        return Response({"average": book.average_rating(), "count": book.reviews.count()})
