"""`make demo` shows what its commentary claims."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

DEMO = Path(__file__).resolve().parent.parent / "tools" / "demo.sh"


def test_demo_records_selects_and_explains() -> None:
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), env["PATH"]])
    demo = subprocess.run([DEMO], env=env, capture_output=True, text=True, timeout=120, check=False)
    assert demo.returncode == 0, demo.stdout + demo.stderr

    # Each step is a comment, then perhaps a command, then output.
    steps = re.split(r"^# .*\n(?:\$ .*\n)?", demo.stdout, flags=re.MULTILINE)[1:]
    record, edit, select, rerun, selected, skipped = steps

    assert re.search(r"\b12 passed\b", record)
    assert edit.strip().splitlines() == ["- RATE = 0.25", "+ RATE = 0.20"]
    assert select.split() == [
        "tests/test_cart.py::test_books_are_not_taxed",
        "tests/test_cart.py::test_total",
        "tests/test_receipt.py::test_receipt_ends_with_the_total",
    ]
    assert re.search(r"\b3 passed\b", rerun)
    assert selected.startswith("selected")
    assert "src/shop/cart.py::Cart.total" in selected
    assert "src/shop/tax.py::RATE" in selected
    assert skipped.startswith(("skipped", "not selected"))
