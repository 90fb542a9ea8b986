"""Everyday edits to a React, a Nest and a Vue project, judged against the full run.

The projects, which are in `applications`, and their edits are model-written.
"""

import json
import shutil
from pathlib import Path

import pytest

from node.conftest import HERE, place

PRICE, CATALOG = "src/components/Price.tsx", "src/components/Catalog.tsx"
STOCK, ORDERS = "src/stock/stock.service.ts", "src/orders/orders.service.ts"
ITEM = "src/components/TaskItem.vue"

# A file, the text to replace (none for a new file), the new text, the test files that run, and
# those of them that fail.
EDITS = {
    "react": [
        (CATALOG, 'type Product } from "@/api";', 'type Product, Limits } from "@/api";\n'
         "export const PAGE = Limits.page;", "Catalog", "Catalog"),
        ("src/components/price.css", "red", "blue", "", ""),
        ("src/money.ts", '"$"', '"£"', "Catalog Price", "Catalog Price"),
        ("src/money.ts", "all + one", "all - one", "money useCart", "money useCart"),
        (PRICE, '"price"', '"cost"', "Catalog Price", "Price"),
        ("src/useCart.ts", "amounts, cents]", "amounts]", "useCart", "useCart"),
        ("src/components/Footer.tsx", "About us", "Contact", "", ""),
        ("src/logo.svg", "10", "20", "", ""),
        ("src/api.ts", "cents: number;", "cents: number;\n  stock?: number;", "", ""),
        ("package.json", "1.0.0", "1.1.0", "", ""),
        ("src/components/Badge.tsx", None, "export const Badge = () => <i />;", "", ""),
    ],
    "nest": [
        (ORDERS, "import { StockService }", "import type { StockService }",
         "controller module", "module"),
        (STOCK, '"in stock"', '"sold out"', "stock", "stock"),
        (STOCK, "? 3", "? 0", "module", "module"),
        (ORDERS, "1 + this.rate", "1 - this.rate", "module", "module"),
        (ORDERS, "@Inject(TAX_RATE) ", "", "controller module", "module"),
        ("src/config.ts", "0.25", "0.2", "module", "module"),
        ("src/stock/stock.module.ts", ", exports: [StockService]", "", "module", "module"),
        ("src/orders/orders.controller.ts", "{ price:", "{ cost:",
         "controller module", "controller module"),
        ("src/orders/order.dto.ts", None, "export class OrderDto {}", "", ""),
    ],
    "vue": [
        ("src/types.ts", "done?: boolean", "done?: string", "TaskItem TaskList", "TaskItem"),
        ("src/dates.ts", None, "export const today = () => new Date();", "", ""),
        (ITEM, "capital(title)", "title", "TaskItem TaskList", "TaskItem TaskList"),
        ("src/components/TaskList.vue", "'rest'", "'run'", "TaskList", "TaskList"),
        ("src/text.ts", "toUpperCase", "toLowerCase", "TaskItem TaskList", "TaskItem TaskList"),
        ("src/text.ts", '"tasks"', '"jobs"', "text", "text"),
        ("src/useTasks.ts", "push", "unshift", "TaskList", "TaskList"),
        ("src/useTasks.js", None, "export const useTasks = () => ({});", "TaskList", "TaskList"),
        ("src/components/AboutPage.vue", "About us", "Contact", "", ""),
        ("src/components/HelpPage.vue", None, "<template><p>Help</p></template>", "", ""),
    ],
}  # fmt: skip


def run(project, **variables):
    """The names of the test files that ran, and of those that failed."""
    report = project.root.parent / "report.json"
    report.unlink(missing_ok=True)
    flag = "--json" if project.kind == "jest" else "--reporter=json"
    outcome = project.run(*project.command, flag, f"--outputFile={report}", **variables)
    files = json.loads(report.read_text())["testResults"] if report.exists() else []
    statuses = sorted((Path(file["name"]).name.split(".")[0], file["status"]) for file in files)
    failed = [name for name, status in statuses if status == "failed"]
    assert outcome.status == bool(failed), outcome
    return " ".join(name for name, _ in statuses), " ".join(failed)


@pytest.mark.further
@pytest.mark.parametrize("application", EDITS)
def test_edits_run_what_fails_and_little_else(tmp_path, application):
    project = place(tmp_path, "vitest4" if application == "vue" else "jest")
    shutil.copytree(HERE / "applications" / application, project.root)
    project.env["TMPDIR"] = str(tmp_path / "temporary")
    (tmp_path / "temporary").mkdir()
    assert run(project) == (run(project, TESTWAKE_ENABLED="0")[0], "")
    recorded = shutil.copytree(project.root, tmp_path / "recorded")
    found, expected = [], []
    for path, old, new, runs, fails in EDITS[application]:
        project.edit(path, old, new) if old else project.write(path, new)
        found.append((path, *run(project), run(project, TESTWAKE_ENABLED="0")[1]))
        expected.append((path, runs, fails, fails))
        shutil.rmtree(project.root)
        shutil.copytree(recorded, project.root)
    assert found == expected
