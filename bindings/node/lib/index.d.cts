export type Semiring = "boolean" | "viterbi" | "tropical" | "cost";
export type Ordering = "deterministic" | "duration" | "predictive";
export type Runner =
  "pytest" | "jest" | "vitest" | "node" | "ctest" | "meson" | "bazel" | "command";
/** One way in which a test can depend on something. */
export type Sense = "code" | "files" | "variables" | "children" | "services";

export type ErrorCode =
  | "usage"
  | "no_graph"
  | "unknown_test"
  | "unknown_selection"
  | "invalid_graph"
  | "runner"
  | "store"
  | "io"
  | "not_built"
  | "internal";

/** Every error that testwake throws. */
export class TestwakeError extends Error {
  private constructor();
  readonly code: ErrorCode;
  /** For `unknown_test`, the ids that resemble the one asked for. */
  readonly near: readonly string[];
}

/** What counts as changed. By default, what changed since each test last passed. */
export interface ChangeOptions {
  /** Exactly these paths or `path::symbol` ids. */
  files?: readonly (string | URL)[];
  /** Also what differs from the merge base with this git ref. */
  base?: string;
  /** The other end for `base`; the working tree by default. */
  head?: string;
  /** A manifest other than `impacted_tests.json`. */
  manifest?: string | URL;
  /** One of the manifest's `suites`; all of them by default. */
  suite?: string;
}

export interface SelectOptions extends ChangeOptions {
  /** What each test's `value` holds. */
  semiring?: Semiring;
  ordering?: Ordering;
  /** Keeps this many tests of a predictive ranking. */
  maxTests?: number;
  /** Keeps the start of a predictive ranking that fits in this many seconds. */
  budget?: number;
  /** Keeps one part of the selection, such as "2/4". A test's id decides its shard. */
  shard?: string;
  /** A file from `testwake plan`, which then decides the shard of each test in it. */
  shardPlan?: string | URL;
  /** Fills in each test's `why`, and `untested`. */
  reasons?: boolean;
  /** Saves the selection, so that it can be explained later. True by default. */
  save?: boolean;
}

export interface ExplainOptions extends ChangeOptions {
  /** A saved selection's id, or "last". */
  selection?: string;
}

export interface ScanOptions {
  runner?: Runner;
  buildDir?: string | URL;
  manifest?: string | URL;
  /** One of the manifest's `suites`; all of them by default. */
  suite?: string;
}

/** The options of the Jest and Vitest plugins. A variable in the environment wins over each. */
export interface PluginOptions {
  /** Also runs what the changes since the merge base with this ref can affect. `TESTWAKE_BASE` */
  base?: string;
  /** "deterministic" keeps the runner's own order. `TESTWAKE_ORDERING` */
  ordering?: Ordering;
  /** Lists each selected file with its reason. `TESTWAKE_WHY=1` */
  why?: boolean;
  /** Runs everything, and records. `TESTWAKE_ALL=1` */
  all?: boolean;
  /** Runs everything anyway, and reports the failures that would have been skipped. `TESTWAKE_AUDIT=1` */
  audit?: boolean;
  /** Runs one part of the selection, such as "2/4". A file's path decides its shard. `TESTWAKE_SHARD` */
  shard?: string;
  /** A file from `testwake plan`, which balances the shards by duration. `TESTWAKE_SHARD_PLAN` */
  shardPlan?: string;
  /** A manifest other than `impacted_tests.json`. `TESTWAKE_MANIFEST` */
  manifest?: string;
  /** The manifest's suite that this is; by default the runner's nearest one. `TESTWAKE_SUITE` */
  suite?: string;
  /** False turns testwake off. `TESTWAKE_ENABLED=0` */
  enabled?: boolean;
}

/** Something unknown that widened a selection. */
export interface Fallback {
  /** Such as `unknown_path`, `manifest`, `git` or `unobserved`. More may be added. */
  kind: string;
  path: string | null;
  message: string;
}

export interface SelectedTest {
  id: string;
  cause: "change" | "always_run" | "rule" | "fallback";
  value: boolean | number;
  why?: string;
  /** Its suite, if the manifest has `suites`. */
  suite?: string;
}

/** The JSON of `testwake select`. */
export interface Selection {
  version: number;
  id: string;
  verdict: "subset" | "none" | "all";
  changed: string[];
  tests: SelectedTest[];
  fallbacks: Fallback[];
  stats: {
    components_visited: string[];
    nodes_visited: number;
    tests_known: number;
    tests_capped: number;
    tests_in_other_shards?: number;
  };
  /** Seconds, under the `cost` semiring. */
  expected_duration?: number;
  ignored?: string[];
  rules?: string[];
  collect?: string[];
  /** With `reasons`, the changed units that no test reaches. */
  untested?: string[];
}

/** `from` depends on `to`. */
export interface Edge {
  from: string;
  to: string;
  origin: "static" | "runtime" | "manual";
  confidence: number;
  distance: number;
}

/** The JSON of `testwake explain`. */
export interface Explanation {
  version: number;
  selection: string;
  test: string;
  selected: boolean;
  reason:
    | SelectedTest["cause"]
    | "capped"
    | "already_passed"
    | "no_edges"
    | "other_shard"
    | "out_of_scope"
    | "unreached";
  summary: string;
  changed: string[];
  /** One path from the test to a change, with the fewest edges. */
  chain: Edge[];
  /** Every edge on any such path. */
  edges: Edge[];
  expression: string;
  fallbacks: Fallback[];
  rules?: { id: string; rationale: string }[];
  /** The test's suite, if the manifest has `suites`. */
  suite?: string;
  /** The senses of the test that were not observed, if that is why it is selected. */
  uncovered?: Sense[];
}

export interface GraphSize {
  version: number;
  units: number;
  tests: number;
  edges: number;
  components: number;
}

export interface Scanned extends GraphSize {
  runner: Runner;
  /** The suites that were scanned, if the manifest has `suites`. */
  suites?: string[];
  files: number;
  parsed: number;
  /** The files that could not be analysed, each of which is one unit. */
  opaque: { path: string; message: string }[];
}

/** One project. Each `Async` method works in Node's thread pool. */
export class Workspace {
  /** The project that `folder` is in; by default, that of the working folder. */
  constructor(folder?: string | URL);
  readonly root: string;

  /** The tests that a change can affect. Asking never changes a later answer. */
  select(options?: SelectOptions): Selection;
  selectAsync(options?: SelectOptions): Promise<Selection>;

  /** Why `test` is or is not selected, now or in a saved selection. */
  explain(test: string, options?: ExplainOptions): Explanation;
  explainAsync(test: string, options?: ExplainOptions): Promise<Explanation>;

  /** Brings the graph up to date from the sources or build tree, and remembers the runner. */
  scan(options?: ScanOptions): Scanned;
  scanAsync(options?: ScanOptions): Promise<Scanned>;

  /** Replaces the imported graph, whole or not at all. Takes a graph file's path, or its content. */
  importGraph(graph: string | URL | object): GraphSize;
  importGraphAsync(graph: string | URL | object): Promise<GraphSize>;
}
