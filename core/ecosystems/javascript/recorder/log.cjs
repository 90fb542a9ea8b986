// What one test file, child process or main process has used. The core reads it as a `Trace`.
"use strict";

const { renameSync, writeFileSync } = require("node:fs");
const path = require("node:path");

const { stringify } = JSON;
const { hrtime, pid } = process;
const { bigint: now } = hrtime;
const thread = require("node:worker_threads").threadId;

/** @typedef {"read" | "probed" | "listed" | "walked" | "written" | "loaded"} Use */

class Log {
  /** @param {string} folder Where the run's traces go; empty for a worker's log between files. */
  constructor(folder) {
    this.folder = folder;
    /** Whether only what the project's own code asks for counts, as in a runner's main process. */
    this.selective = false;
    /** While global setup runs, so does what a package asks for with no such code on the stack. */
    this.settingUp = false;
    /** Its name for the process watcher. What is done under none counts for all test files. */
    this.scope = "";
    this.isWatched = false;
    /** Whether it has started a program that only the watcher can follow. */
    this.startsPrograms = false;
    const set = () => /** @type {Set<string>} */ (new Set());
    this.used = {
      loaded: set(),
      served: set(),
      entries: set(),
      programs: set(),
      tools: set(),
      read: set(),
      typed: set(),
      probed: set(),
      listed: set(),
      walked: set(),
      written: set(),
      variables: set(),
      packages: set(),
      children: set(),
      /** The senses in which the recorder could not follow: `code`, `variables` or `children`. */
      escaped: set(),
    };
    this.evaluates = false;
    /** The text of each function that was turned into a string. */
    this.quoted = set();
  }

  /** @param {Log} other */
  absorb(other) {
    this.startsPrograms ||= other.startsPrograms;
    for (const kind of /** @type {(keyof Log["used"])[]} */ (Object.keys(this.used))) {
      for (const item of other.used[kind]) this.used[kind].add(item);
    }
  }

  /**
   * @param {string} name
   * @param {object} [more] Further fields of the trace.
   */
  save(name, more) {
    const lists = Object.entries(this.used).map(([kind, items]) => [kind, [...items]]);
    // The core refuses a trace that lacks a field.
    const usual = { test: null, ending: null, scripts: [], imports: [], evaluates: this.evaluates };
    const watch = {
      scope: this.isWatched ? this.scope : null,
      in_thread: thread !== 0,
      starts_programs: this.startsPrograms,
    };
    save(this.folder, name, { ...Object.fromEntries(lists), ...usual, ...watch, ...more });
  }
}

const state = {
  /** @type {Log | undefined} */
  log: undefined,
  paused: false,
};

let names = 0;

/**
 * A name that no other process of the run takes.
 * @param {string} kind
 */
const uniqueName = (kind) => `${kind}-${pid}-${thread}-${now()}-${names++}`;

/**
 * Runs `work` with nothing recorded.
 * @template T
 * @param {() => T} work
 */
function unobserved(work) {
  const { paused } = state;
  state.paused = true;
  try {
    return work();
  } finally {
    state.paused = paused;
  }
}

/**
 * Lets `work` add to the log, if there is one. Its failure must not become the test's.
 * @template T
 * @param {(log: Log) => T} work
 */
function note(work) {
  const { log } = state;
  if (!log || state.paused) return undefined;
  try {
    return unobserved(() => work(log));
  } catch {
    for (const sense of ["code", "variables", "children"]) log.used.escaped.add(sense);
    return undefined;
  }
}

/**
 * Writes a file whole or not at all.
 * @param {string} folder
 * @param {string} name
 * @param {unknown} value
 */
function save(folder, name, value) {
  const draft = path.join(folder, uniqueName("draft"));
  unobserved(() => {
    writeFileSync(draft, stringify(value));
    renameSync(draft, path.join(folder, name));
  });
}

/**
 * Replaces a function with one that looks the same and calls `around`.
 * @param {any} owner
 * @param {string} name
 * @param {(call: (args?: any[]) => any, args: any[], self: any) => any} around
 */
function intercept(owner, name, around) {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], {
    apply: (original, self, args) =>
      around((given = args) => Reflect.apply(original, self, given), args, self),
  });
}

module.exports = { Log, intercept, note, save, state, uniqueName, unobserved };
