import math
from datetime import date, timedelta


def round_up(minutes: int, step: int = 15) -> int:
    return math.ceil(minutes / step) * step


def charge(minutes: int, rate_cents: int) -> int:
    """What one entry costs, in cents."""
    return round_up(minutes) * rate_cents // 60


def due_date(issued: date, days: int) -> date:
    due = issued + timedelta(days=days)
    while due.weekday() >= 5:
        due += timedelta(days=1)
    return due
