"""Sales tax."""

RATE = 0.25
EXEMPT = frozenset({"book"})


def is_exempt(product):
    return product in EXEMPT
