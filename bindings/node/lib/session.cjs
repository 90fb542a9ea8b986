// One run of Jest or Vitest, as its main process sees it. Nothing here may stop the tests.
"use strict";

const { TestwakeError } = require("./error.cjs");
const { atExit } = require("./exit.cjs");
const { native } = require("./native.cjs");
const { requestOf } = require("./options.cjs");
const recorder = require("./recorder.cjs");

/**
 * @typedef {object} Start What `node::Start` in the core needs of the runner.
 * @property {"jest" | "vitest"} runner
 * @property {string} folder
 * @property {unknown} facts The configuration that can change an outcome.
 * @property {object} settings
 * @property {string[]} files
 * @property {boolean} complete
 * @property {boolean} watching
 *
 * @typedef {object} TestFile
 * @property {string} path
 * @property {number} traces
 * @property {Ending[]} endings
 * @property {"own" | "any"} [types]
 *
 * @typedef {object} Report What the core's `node::Report` describes.
 * @property {TestFile[]} files
 * @property {string[]} tools
 * @property {string[]} [outputs]
 * @property {string[]} [caches]
 * @property {boolean} [crawls]
 * @property {boolean} [stopped]
 * @property {string[]} [problems]
 *
 * @typedef {import("../recorder/recorder.cjs").Ending} Ending
 */

/** Node's own options that cannot change an outcome. */
const HARMLESS = new Set(
  `--inspect --inspect-brk --inspect-port --inspect-wait --cpu-prof --cpu-prof-dir
  --cpu-prof-interval --cpu-prof-name`.split(/\s+/),
);

/** How many runs this process has started. */
let runs = 0;

/**
 * The variables before any global setup, which in watch mode would differ for each run.
 * @type {NodeJS.ProcessEnv | undefined}
 */
let environment;

/**
 * The project's modules that were loaded before the first run. Later ones are watched.
 * @type {string[] | undefined}
 */
let early;

/** What this process has used in the earlier runs of watch mode. It may not read that again. */
const kept = new recorder.Log("");

/** @param {string[]} lines */
function say(lines) {
  const prefixed = lines.map((it) => (it.startsWith(" ") ? `${it}\n` : `testwake: ${it}\n`));
  if (lines.length > 0) process.stderr.write(prefixed.join(""));
}

/**
 * @param {string} consequence
 * @param {unknown} error
 */
function warn(consequence, error) {
  say([`warning: ${consequence}: ${error instanceof Error ? error.message : error}`]);
}

/**
 * Runs `work`, and warns if it fails.
 * @template T
 * @param {string} consequence
 * @param {() => T} work
 */
function attempt(consequence, work) {
  try {
    return recorder.unobserved(work);
  } catch (error) {
    warn(consequence, error);
    return undefined;
  }
}

/**
 * Runs `work`, which selects. If that fails every test runs, unless the user's options are wrong:
 * a shard that cannot read its plan, say, would leave out tests that no other shard runs.
 * @template T
 * @param {() => T} work
 */
function attemptSelection(work) {
  try {
    return recorder.unobserved(work);
  } catch (error) {
    if (error instanceof TestwakeError && error.code === "usage") throw error;
    warn(EVERYTHING_RUNS, error);
    return undefined;
  }
}

/**
 * Options as text. An object that is met again is left out, since it may hold itself.
 * @param {unknown} options
 */
function spell(options) {
  const seen = new Set();
  return JSON.stringify(options, (_, value) => {
    if (value instanceof RegExp || typeof value === "bigint") return String(value);
    if (typeof value !== "object" || value === null) return value;
    return seen.has(value) ? "<again>" : (seen.add(value), value);
  });
}

/**
 * The options that a pass holds under, in a fixed order.
 * @param {Record<string, unknown>} options
 * @param {Set<string>} harmless
 */
function counted(options, harmless) {
  const names = Object.keys(options).filter((it) => !harmless.has(it) && options[it] !== undefined);
  return names.toSorted().map((name) => [name, options[name]]);
}

/**
 * @param {string} ticket
 * @param {string} file
 */
function noteFailure(ticket, file) {
  attempt("a failure is not stored yet", () => native((addon) => addon.fail(ticket, file)));
}

class Session {
  /**
   * The run that has begun in this process, and is not settled.
   * @type {Session | undefined}
   */
  static current;

  #run;
  #watching;
  #cancelExit;
  /** @type {(() => Report) | undefined} */
  #conclude;
  /** @type {string[]} */
  #crashes = [];
  #noteCrash = (/** @type {unknown} */ error) => {
    if (!this.inProgress) this.#crashes.push(`an error was thrown outside any test: ${error}`);
  };

  hasBegun = false;
  /**
   * The project's modules that this process loaded before it was watched.
   * @type {string[]}
   */
  early = [];
  /**
   * The test file that is running in this very process.
   * @type {string | undefined}
   */
  inProgress;
  /**
   * What else has gone wrong since the results, if the runner fails. A failed test would hide it.
   * @type {() => string[]}
   */
  lateProblems = () => [];

  /**
   * Selects. It throws if it cannot.
   * @param {Start} start
   * @param {import("./options.cjs").Options} options
   */
  constructor({ facts, watching, ...start }, options) {
    // A program may start its runner again, and then no exit tells of the run before.
    Session.current?.settle(0);
    environment ??= { ...process.env };
    const flags = process.execArgv.filter((flag) => !HARMLESS.has(flag.split("=")[0]));
    const request = JSON.stringify({
      ...start,
      environment,
      platform: `${process.versions.node.split(".")[0]} ${process.platform} ${process.arch}`,
      options: spell([process.version, flags, process.cwd(), facts]),
      asked: requestOf(options),
      watch: watching ? runs++ : undefined,
    });
    this.#run = native((addon) => new addon.Run(request));
    this.#watching = watching;
    this.#cancelExit = atExit((status) => {
      if (!this.settle(status)) process.exitCode = 1;
    });
    const plan = JSON.parse(this.#run.plan());
    /** @type {Set<string>} */
    this.skip = new Set(plan.skip);
    /** @type {Map<string, number> | undefined} */
    this.ranks =
      plan.order &&
      new Map(plan.order.map((/** @type {string} */ it, /** @type {number} */ at) => [it, at]));
    /** @type {string[]} */
    this.summary = plan.summary;
    /** What another process needs to take part. */
    this.ticket = JSON.stringify(plan.ticket);
    /** What this process does for all tests. */
    this.log = new recorder.Log(plan.ticket.folder);
    this.log.selective = true;
  }

  /**
   * @template T
   * @param {T[]} tests
   * @param {(test: T) => string} pathOf
   */
  inOrder(tests, pathOf) {
    const rank = (/** @type {T} */ test) => this.ranks?.get(pathOf(test)) ?? -1;
    return tests.toSorted((a, b) => rank(a) - rank(b));
  }

  /**
   * Text that changes whenever an import of `file` may have come to find another file.
   * @param {string} file
   */
  resolution(file) {
    return this.#run.resolution(file);
  }

  /** Text that keeps a watched run from using cached transforms whose reads nobody saw. */
  get cacheKey() {
    return this.#run.cacheKey();
  }

  /** From here on, notes what global setup reads and what reporters write. */
  watch() {
    recorder.switchTo(this.log);
  }

  /**
   * Makes the files that are about to run due, until the run is settled.
   * @param {string[]} files
   * @param {() => Report} conclude Gives the results, even if the process exits before its time.
   */
  begin(files, conclude) {
    [Session.current, this.hasBegun, this.#conclude] = [this, true, conclude];
    process.on("uncaughtExceptionMonitor", this.#noteCrash);
    early ??= Object.keys(require.cache).filter(
      (file) => !recorder.isInstalled(file) && !recorder.isOurs(file),
    );
    this.early.push(...early);
    this.#call((run) => say(run.begin(files)));
  }

  /** @param {string} file A test file that starts in this process. */
  enter(file) {
    this.inProgress = file;
    this.#call((run) => run.enter(file));
  }

  /**
   * @param {string} file
   * @param {Ending} ending
   */
  leave(file, ending) {
    this.inProgress = undefined;
    this.#call((run) => run.leave(file, JSON.stringify(ending)));
  }

  /**
   * In watch mode, makes the tests of this run and of all later ones depend on what `log` holds.
   * @param {InstanceType<typeof recorder.Log>} log Of code that stays loaded in this process.
   */
  keep(log) {
    if (this.#watching) kept.absorb(log);
  }

  /** Adds to this run's log what earlier runs have left in the process. */
  #inherit() {
    this.log.absorb(kept);
    this.keep(this.log);
    // What a run's programs did is known to that run alone, and so are its outputs.
    if (kept.startsPrograms || kept.used.children.size > 0) kept.used.escaped.add("children");
    kept.used.children.clear();
    kept.used.written.clear();
  }

  /** Takes the results. In watch mode that ends the run; otherwise the process's exit does. */
  record() {
    this.#record();
    if (this.#watching) this.settle(0);
  }

  #record() {
    const conclude = this.#conclude;
    this.#conclude = undefined;
    if (!conclude) return;
    recorder.switchTo(undefined);
    this.#call((run) => {
      const { tools, ...report } = conclude();
      for (const file of tools) if (!recorder.isOurs(file)) this.log.used.tools.add(file);
      this.#inherit();
      this.log.save("session");
      say(
        run.record(
          JSON.stringify({
            outputs: [],
            early: this.early,
            caches: [],
            crawls: true,
            stopped: false,
            problems: [],
            ...report,
            session: "session",
          }),
        ),
      );
    });
  }

  /**
   * Ends the run. Only now do its passes count, if the status is explained.
   * @param {number} status
   * @returns {boolean} False if the runner means to exit 0, and must not.
   */
  settle(status) {
    let objections = [];
    if (this.hasBegun) {
      this.#record();
      const problems = status === 0 ? [] : [...this.#crashes, ...this.lateProblems()];
      this.#call((run) => {
        const settled = JSON.parse(run.settle(status, problems));
        objections = this.#watching ? [] : settled.objections;
        say([...objections.map((/** @type {string} */ it) => `error: ${it}`), ...settled.notes]);
      });
    }
    this.close();
    return objections.length === 0;
  }

  /** Ends a run that has not begun, such as a listing. */
  close() {
    if (Session.current === this) Session.current = undefined;
    this.hasBegun = false;
    process.off("uncaughtExceptionMonitor", this.#noteCrash);
    this.#cancelExit();
    this.#run.close();
  }

  /** @param {(run: import("./native.cjs").NativeRun) => void} step */
  #call(step) {
    attempt("this run is not recorded", () => native(() => step(this.#run)));
  }
}

const EVERYTHING_RUNS = "every test runs, since selecting failed";
const PARTIAL_COVERAGE =
  "coverage is partial, so no threshold applies; measure it with TESTWAKE_ALL=1";

module.exports = {
  EVERYTHING_RUNS,
  PARTIAL_COVERAGE,
  Session,
  attempt,
  attemptSelection,
  counted,
  noteFailure,
  say,
};
