import json
from pathlib import Path

RATES_FILE = Path(__file__).parent / "data" / "rates.json"


def load_rates() -> dict[str, float]:
    return json.loads(RATES_FILE.read_text())


def convert(cents: int, source: str, target: str, rates: dict[str, float]) -> int:
    return round(cents / rates[source] * rates[target])
