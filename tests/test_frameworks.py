"""The scenarios that need installed frameworks or Python 3.14. `make test-frameworks` brings both."""

from pathlib import Path

import pytest
from test_scenarios import PYTEST, environment, require_ok

from scenarios.run import HERE, judge


@pytest.mark.frameworks
@pytest.mark.parametrize("path", sorted(HERE.glob("frameworks/*.txt")), ids=lambda path: path.stem)
def test_scenario(path: Path) -> None:
    require_ok(judge(path, PYTEST, env=environment()))
