"""What the customer reads."""


def money(cents):
    return f"${cents / 100:.2f}"


def receipt(cart):
    return [*cart.products, f"Total {money(cart.total())}"]
