// Decides the reruns of watch mode. Vitest knows only the imports of the files that it has run.
"use strict";

const { statSync } = require("node:fs");
const { sep } = require("node:path");

const { unobserved } = require("../recorder.cjs");
const { say } = require("../session.cjs");

/** @typedef {Record<string, any>} Loose */

/** How long a burst of edits may last, in milliseconds. */
const SETTLING = 100;

const SOURCE = /\.([cm]?[jt]sx?|vue|svelte)$/;

class Watcher {
  #vitest;
  /** @type {NodeJS.Timeout | undefined} */
  #timer;
  /** @type {PromiseWithResolvers<void> | undefined} */
  #run;
  #lastRun = { start: 0, end: 0 };
  /** Whether a file has come or gone since the last run began. */
  #hasOtherFiles = false;
  hasTriggered = false;

  /** @param {Loose} vitest */
  constructor(vitest) {
    this.#vitest = vitest;
    const { config, vite } = vitest;
    // A trigger that names no test keeps Vitest from choosing its own.
    const silence = { pattern: /./, testsToRun: () => [] };
    config.watchTriggerPatterns = [...(config.watchTriggerPatterns ?? []), silence];
    for (const event of ["add", "change", "unlink"]) {
      vite.watcher.on(event, (/** @type {string} */ file) =>
        unobserved(() => this.#notice(file, event)),
      );
    }
  }

  /** Waits for the run before, and notes that one starts. */
  async turn() {
    while (this.#run) await this.#run.promise;
    if (this.#hasOtherFiles) this.#forgetImports();
    const run = /** @type {PromiseWithResolvers<void>} */ ({});
    run.promise = new Promise((resolve) => (run.resolve = resolve));
    [this.#run, this.#lastRun] = [run, { start: Date.now(), end: Infinity }];
  }

  /** Vite keeps each module with the files that its imports and globs once found. */
  #forgetImports() {
    this.#hasOtherFiles = false;
    for (const { vite } of this.#vitest.projects) {
      const environments = Object.values(vite.environments ?? {});
      for (const { moduleGraph } of [vite, ...environments]) moduleGraph.invalidateAll();
    }
  }

  done() {
    this.#lastRun.end = Date.now();
    this.#run?.resolve();
    this.#run = undefined;
  }

  /**
   * @param {string} file
   * @param {string} event
   */
  #notice(file, event) {
    this.#hasOtherFiles ||= event !== "change" && !file.includes(".testwake");
    const time = statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? Date.now() - SETTLING;
    // What a run writes must not start the next.
    const isOutput = this.#lastRun.start <= time && time <= this.#lastRun.end && !SOURCE.test(file);
    const isReport = file.startsWith(this.#vitest.config.coverage.reportsDirectory + sep);
    if (isOutput || isReport || file.includes(".testwake")) return;
    this.#vitest.watcher.invalidates.add(file);
    clearTimeout(this.#timer);
    const warn = (/** @type {Error} */ error) => say([`warning: a rerun failed: ${error.message}`]);
    this.#timer = setTimeout(() => this.#rerun().catch(warn), SETTLING);
  }

  async #rerun() {
    const [vitest, timer] = [this.#vitest, this.#timer];
    while (this.#run) await this.#run.promise;
    if (timer !== this.#timer || vitest.closingPromise) return;
    this.hasTriggered = true;
    // A test file may have come or gone.
    for (const project of vitest.projects) project.testFilesList = null;
    const due = await vitest.getRelevantTestSpecifications(vitest.filenamePattern);
    if (due.length > 0) await vitest.rerunTestSpecifications(due, false);
  }
}

module.exports = { Watcher };
