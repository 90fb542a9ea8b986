from rest_framework import serializers

from .models import Book


class BookSerializer(serializers.ModelSerializer):
    author_name = serializers.CharField(source="author.name", read_only=True)

    class Meta:
        model = Book
        fields = ["id", "title", "author", "author_name", "isbn", "price", "stock"]

    def validate_price(self, value):
        if value <= 0:
            raise serializers.ValidationError("The price must be positive.")
        return value
