"""The scenarios that need frameworks or Python 3.14. `make test-frameworks` brings both."""

from pathlib import Path

import pytest

from scenarios.run import HERE, judge
from test_scenarios import PYTEST, environment, require_ok


@pytest.mark.frameworks
@pytest.mark.parametrize("path", sorted(HERE.glob("frameworks/*.txt")), ids=lambda path: path.stem)
def test_scenario(path: Path) -> None:
    require_ok(judge(path, PYTEST, env=environment()))
