-- Formats 1 and 2. A column that holds a digest names a row of `pages`. A `stamp` is when a row was
-- last written, in microseconds since 1970; it decides between two stores that are merged.

-- Immutable content. `children` is the digests that `bytes` names, end to end.
CREATE TABLE pages (
    digest   BLOB NOT NULL UNIQUE,
    children BLOB NOT NULL,
    bytes    BLOB NOT NULL
) STRICT;

-- The current imported graph, scan and evidence layer, and the snapshots of runs in progress.
CREATE TABLE heads (
    name   TEXT NOT NULL UNIQUE,
    digest BLOB NOT NULL,
    stamp  INTEGER NOT NULL
) STRICT;

CREATE TABLE settings (
    name  TEXT NOT NULL PRIMARY KEY,
    value BLOB NOT NULL,
    stamp INTEGER NOT NULL
) STRICT;

-- Unit ids, interned for traces. A number is never reused.
CREATE TABLE names (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    name   TEXT NOT NULL UNIQUE
) STRICT;

-- A test on one interpreter and platform. `outcomes` holds its latest results; `failures` counts
-- all that it ever had. `snapshot`, `trace` and `shared` are its latest pass, if it has one, and
-- `stamp` is that pass's, or else the row's first.
CREATE TABLE tests (
    platform TEXT NOT NULL,
    id       TEXT NOT NULL,
    failing  INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    outcomes BLOB NOT NULL DEFAULT x'00',
    snapshot BLOB,
    trace    BLOB,
    shared   BLOB,
    stamp    INTEGER NOT NULL,
    PRIMARY KEY (platform, id)
) STRICT, WITHOUT ROWID;

CREATE INDEX failing_tests ON tests (platform, id) WHERE failing;

-- The few passes before a test's latest.
CREATE TABLE earlier_passes (
    platform TEXT NOT NULL,
    id       TEXT NOT NULL,
    snapshot BLOB NOT NULL,
    trace    BLOB NOT NULL,
    shared   BLOB NOT NULL,
    stamp    INTEGER NOT NULL,
    PRIMARY KEY (platform, id, snapshot),
    FOREIGN KEY (platform, id) REFERENCES tests ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- The last time that a test file loaded, and the tests in it that pass the runner's `filter`.
CREATE TABLE collections (
    platform TEXT NOT NULL,
    file     TEXT NOT NULL,
    filter   TEXT NOT NULL,
    snapshot BLOB NOT NULL,
    trace    BLOB NOT NULL,
    shared   BLOB NOT NULL,
    members  BLOB NOT NULL,
    stamp    INTEGER NOT NULL,
    PRIMARY KEY (platform, file, filter)
) STRICT, WITHOUT ROWID;

-- A test that an audit saw fail though `selection` skipped it, with each unit that had changed.
-- `unit` is empty if none had.
CREATE TABLE misses (
    test      TEXT NOT NULL,
    unit      TEXT NOT NULL,
    selection TEXT NOT NULL,
    PRIMARY KEY (test, unit, selection)
) STRICT, WITHOUT ROWID;

-- Saved selections, oldest first by rowid. `summary` is what a list of them shows.
CREATE TABLE selections (
    id      TEXT NOT NULL UNIQUE,
    time    INTEGER NOT NULL,
    summary BLOB NOT NULL,
    digest  BLOB NOT NULL
) STRICT;
