"""What a customer is about to buy."""

from shop import catalog, tax


class Cart:
    def __init__(self):
        self.products = []

    def add(self, product):
        self.products.append(product)

    def remove(self, product):
        self.products.remove(product)

    def count(self):
        return len(self.products)

    def subtotal(self):
        return sum(catalog.price(product) for product in self.products)

    def total(self):
        taxed = sum(catalog.price(each) for each in self.products if not tax.is_exempt(each))
        return self.subtotal() + round(taxed * tax.RATE)
