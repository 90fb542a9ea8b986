//! The examples that end each command's help.

/// Styles the heading as clap styles its own.
macro_rules! examples {
    ($($line:literal)*) => {
        concat!("\x1b[1m\x1b[4mExamples:\x1b[0m", $("\n  ", $line),*)
    };
}

pub const TESTWAKE: &str = examples! {
    "pytest --testwake                  # record once, then run only what a change reaches"
    "testwake import graph.json         # or feed it a graph from any build system"
    "testwake select --base main        # the tests that this branch can affect"
    "testwake explain tests/test_cart.py::test_total --selection last"
};

pub const SELECT: &str = examples! {
    "testwake select                                  # what changed since each test last passed"
    "testwake select --base main --json               # also this branch's changes, as JSON"
    "testwake select --files src/tax.py::RATE         # exactly this change"
    "testwake select --files src/tax.py --pre-edit    # what an edit would reach"
    "testwake select --base main --ordering predictive --budget 60"
};

pub const EXPLAIN: &str = examples! {
    "testwake explain tests/test_cart.py::test_total"
    "testwake explain core:parse --files src/a.c --json"
    "testwake explain core:parse --selection last     # even if the graph has changed since"
    "testwake explain core:parse --format dot | dot -Tsvg > why.svg"
};

pub const RUN: &str = examples! {
    "testwake run                                     # what changed since each test last passed"
    "testwake run --runner meson --build-dir build --base main"
    "testwake run --runner ctest -- --parallel 8      # arguments for the runner"
};

pub const GATE: &str = examples! {
    "testwake gate --base main"
    "testwake gate --tier nightly --test-repetitions 5"
    "testwake gate --tier release --runner meson --build-dir build"
};

pub const REPLAY: &str = examples! {
    "testwake replay                                  # the last 20 commits"
    "testwake replay --commits 50 --to main --setup 'npm ci' --output replay.html"
    "PYTHONPATH=src testwake replay --json            # with an editable install of src/"
};

pub const PLAN: &str = examples! {
    "testwake plan --shards 4 --base main > ../plan.json"
    "testwake gate --base main --shard 2/4 --shard-plan ../plan.json"
};

pub const INIT: &str = examples! {
    "testwake init"
    "testwake init --runner ctest --build-dir out"
};

pub const POLICY: &str = examples! {
    "testwake policy check --base main"
    "testwake policy suggest > draft.json"
};

pub const INGEST: &str = examples! {
    "testwake ingest build/meson-logs/testlog.junit.xml"
    "testwake ingest reports/*.xml --json"
};

pub const IMPORT: &str = examples! {
    "testwake import graph.json"
    "python3 tools/graph.py | testwake import -"
};

pub const EXPORT: &str = examples! {
    "testwake export > graph.json"
    "testwake export | jq -r '.tests[].id'            # every known test"
};

pub const SCAN: &str = examples! {
    "testwake scan"
    "testwake scan --runner pytest --json"
    "testwake scan --runner meson --build-dir build"
};

pub const STATUS: &str = examples! {
    "testwake status"
    "testwake -C services/api status --json"
};

pub const REPORT: &str = examples! {
    "testwake select --base main && testwake report"
    "testwake report --selection 9f2c --output /tmp/selection.html"
};

pub const STATS: &str = examples! {
    "testwake stats"
    "testwake stats --json | jq .misses"
};

pub const MERGE: &str = examples! {
    "testwake merge shard-1/.testwake shard-2/.testwake"
    "testwake merge artifacts/*/store.sqlite"
};

pub const GC: &str = examples! {
    "testwake gc"
    "testwake gc --days 0                             # keep only each test's latest pass"
};

pub const COMPLETIONS: &str = examples! {
    "testwake completions bash > ~/.local/share/bash-completion/completions/testwake"
    "testwake completions zsh > ~/.zfunc/_testwake"
    "testwake completions fish > ~/.config/fish/completions/testwake.fish"
};
