from rest_framework import serializers

from .models import Order, OrderLine


class OrderLineSerializer(serializers.ModelSerializer):
    class Meta:
        model = OrderLine
        fields = ["book", "quantity", "price"]


class OrderSerializer(serializers.ModelSerializer):
    lines = OrderLineSerializer(many=True)
    total = serializers.DecimalField(max_digits=9, decimal_places=2)

    class Meta:
        model = Order
        fields = ["id", "reference", "status", "lines", "total"]
