"""Generated graphs: components of 1,000 tests and 2,000 units, and a hub under every tenth test."""

import random
import sqlite3

HUB = "common/hub.c"
QUERY = """WITH RECURSIVE reached(id) AS (
    SELECT '{unit}' UNION SELECT source FROM edges JOIN reached ON target = reached.id)
    SELECT id FROM reached JOIN tests USING (id) ORDER BY id"""


def unit(component, number):
    return f"c{component}/unit{number}.c"


def rows(tests, edges_per_test):
    """Each test with its component and its units."""
    chance = random.Random(1)
    for number in range(tests):
        component = number // 1000
        units = [unit(component, it) for it in chance.sample(range(2000), edges_per_test)]
        yield f"c{component}:test{number}", component, units + [HUB] * (number % 10 == 0)


def write_graph(path, tests, edges_per_test):
    components = range(tests // 1000)
    units = [(unit(c, n), f"c{c}") for c in components for n in range(2000)] + [(HUB, "common")]
    named = [(test, f"c{component}") for test, component, _ in rows(tests, 0)]
    with path.open("w") as file:
        file.write('{"version":1')
        for key, nodes in [("units", units), ("tests", named)]:
            entries = ",".join(f'{{"id":"{name}","component":"{part}"}}' for name, part in nodes)
            file.write(f',"{key}":[{entries}]')
        separator = ',"edges":['
        for test, _, used in rows(tests, edges_per_test):
            edges = ",".join(f'{{"from":"{test}","to":"{it}","origin":"runtime"}}' for it in used)
            file.write(separator + edges)
            separator = ",\n"
        file.write("]}")


def write_baselines(folder, tests, edges_per_test):
    """The same graph as an indexed table, and as lines for petgraph."""
    edges = [(test, it) for test, _, used in rows(tests, edges_per_test) for it in used]
    (folder / "edges.tsv").write_text("".join(f"{test}\t{it}\n" for test, it in edges))
    database = sqlite3.connect(folder / "edges.sqlite")
    database.executescript(
        "CREATE TABLE edges (source TEXT, target TEXT); CREATE TABLE tests (id TEXT PRIMARY KEY)"
    )
    database.executemany("INSERT INTO edges VALUES (?, ?)", edges)
    database.executemany("INSERT INTO tests VALUES (?)", [row[:1] for row in rows(tests, 0)])
    database.execute("CREATE INDEX by_target ON edges (target, source)")
    database.commit()
    database.close()


def write_chain(path, length):
    ids = ["test", *(f"u{number}" for number in range(length))]
    units = ",".join(f'{{"id":"{it}"}}' for it in ids[1:])
    edges = ",".join(f'{{"from":"{ids[at]}","to":"{ids[at + 1]}"}}' for at in range(length))
    path.write_text(
        f'{{"version":1,"tests":[{{"id":"test"}}],"units":[{units}],"edges":[{edges}]}}'
    )
