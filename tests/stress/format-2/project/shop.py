RATE = 2


def total(price):
    return price * RATE


def name():
    return "shop"
