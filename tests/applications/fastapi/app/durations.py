"""Durations as people type them, such as 1h30m."""

import re

PATTERN = re.compile(r"(?:(\d+)h)?\s*(?:(\d+)m)?")


def parse_duration(text: str) -> int:
    match = PATTERN.fullmatch(text.strip().lower())
    if not match or not any(match.groups()):
        raise ValueError(f"not a duration: {text!r}")
    hours, minutes = (int(group or 0) for group in match.groups())
    return hours * 60 + minutes


def format_duration(minutes: int) -> str:
    hours, rest = divmod(minutes, 60)
    return f"{hours}:{rest:02}"
