"""What the shop sells. Prices are in cents, before tax."""

import json
from functools import cache
from pathlib import Path


@cache
def prices():
    return json.loads(Path(__file__).with_name("prices.json").read_text())


def price(product):
    return prices()[product]
