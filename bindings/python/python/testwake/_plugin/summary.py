"""The lines that end a run."""

from collections.abc import Iterator, Sequence
from typing import Any

_SHOWN = 3


def _some(names: Sequence[str]) -> str:
    more = len(names) - _SHOWN
    return ", ".join(names[:_SHOWN]) + (f" and {more} more" if more > 0 else "")


def _count(number: int) -> str:
    return f"{number:,} test" + "s" * (number != 1)


def overview(selection: dict[str, Any], ran: int, skipped: int, saved: float) -> Iterator[str]:
    if selection["changed"]:
        yield f"changed: {_some(selection['changed'])}"
    elif skipped:
        yield "nothing changed"
    for fallback in selection["fallbacks"][:_SHOWN]:
        yield fallback["message"]
    if skipped:
        saving = f"about {saved:.1f}s" if round(saved, 1) else "under 0.1s"
        yield f"selected {ran:,} of {_count(ran + skipped)}, which saved {saving}"
    else:
        yield f"selected all {_count(ran)}" if ran > 1 else f"selected {_count(ran)}"


def reasons(
    selection: dict[str, Any], ran: Sequence[str], remembered: set[str], otherwise: str
) -> Iterator[str]:
    why = {test["id"]: test["why"] for test in selection["tests"]}
    why |= dict.fromkeys(remembered, "pytest saw it fail")
    width = min(max(map(len, ran), default=0), 70)
    for test in ran:
        yield f"{test:{width}}  {why.get(test, otherwise)}"
