// One run of Jest or Vitest, as its main process sees it. Nothing here may stop the tests.
"use strict";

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
 *
 * @typedef {object} TestFile
 * @property {string} path
 * @property {number} traces
 * @property {import("../../../core/testwake/src/node/recorder/recorder.cjs").Ending[]} endings
 * @property {"own" | "any"} [types]
 */

/**
 * The variables before any global setup, which in watch mode would differ for each run.
 * @type {NodeJS.ProcessEnv | undefined}
 */
let environment;

/** @param {string[]} lines */
function say(lines) {
  const prefixed = lines.map((it) => (it.startsWith(" ") ? `${it}\n` : `testwake: ${it}\n`));
  if (lines.length > 0) process.stderr.write(prefixed.join(""));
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
    say([`warning: ${consequence}: ${error instanceof Error ? error.message : error}`]);
    return undefined;
  }
}

/** @type {(key: string, value: unknown) => unknown} */
const spell = (_, value) =>
  value instanceof RegExp || typeof value === "bigint" ? String(value) : value;

/**
 * @param {string} ticket
 * @param {string} file
 */
function noteFailure(ticket, file) {
  attempt("a failure is not stored yet", () => native((addon) => addon.fail(ticket, file)));
}

class Session {
  #run;
  #close = () => {
    process.off("exit", this.#close);
    this.#run.close();
  };

  /**
   * Selects. It throws if it cannot.
   * @param {Start} start
   * @param {import("./options.cjs").Options} options
   */
  constructor({ facts, ...start }, options) {
    environment ??= { ...process.env };
    const flags = process.execArgv.filter(
      (it) => !/^--(inspect|max-old|expose.gc|cpu-prof)/.test(it),
    );
    const request = JSON.stringify({
      ...start,
      environment,
      platform: `${process.versions.node.split(".")[0]} ${process.platform} ${process.arch}`,
      options: JSON.stringify([process.version, flags, process.cwd(), facts], spell),
      request: requestOf(options),
      why: Boolean(options.why),
      audit: Boolean(options.audit),
    });
    this.#run = native((addon) => new addon.Run(request));
    process.on("exit", this.#close);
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

  /** From here on, notes what global setup reads and what reporters write. */
  watch() {
    recorder.switchTo(this.log);
  }

  /**
   * Stores what the run showed, and ends it.
   * @param {() => { files: TestFile[], tools: string[], outputs?: string[] }} conclude
   */
  record(conclude) {
    recorder.switchTo(undefined);
    attempt("this run is not recorded", () => {
      const { tools, ...report } = conclude();
      for (const file of tools) if (!recorder.isOurs(file)) this.log.used.tools.add(file);
      this.log.save("session");
      const reply = native(() =>
        this.#run.record(JSON.stringify({ ...report, session: "session" })),
      );
      say(JSON.parse(reply).notes);
    });
    this.close();
  }

  close() {
    this.#close();
  }
}

const EVERYTHING_RUNS = "every test runs, since selecting failed";
const PARTIAL_COVERAGE =
  "coverage is partial, so no threshold applies; measure it with TESTWAKE_ALL=1";

module.exports = { EVERYTHING_RUNS, PARTIAL_COVERAGE, Session, attempt, noteFailure, say };
