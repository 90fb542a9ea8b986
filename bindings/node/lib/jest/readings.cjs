// Tells apart the functions that ran for each of the test files of one process.
//
// Each file gets scripts of its own, so V8 need not count calls and may optimise. A reading of the
// counters walks every script in the heap, so files that end quickly share one.
"use strict";

const path = require("node:path");
const v8 = require("node:v8");
const vm = require("node:vm");

const { coverage, intercept, isInstalled, uniqueName } = require("../recorder.cjs");
const { attempt } = require("../session.cjs");

/** @import { Script } from "../../recorder/recorder.cjs" */

/**
 * @typedef {object} TestFile
 * @property {string | undefined} mark The name of an empty script that comes before its own.
 * @property {Map<string, number>} compiled How often each of the project's files was compiled.
 * @property {(scripts: Script[]) => void} [save] It is there once the file has ended.
 */

/** Between two readings, tests run for this many times as long as a reading takes. */
const WORK_PER_READING = 60;
/** The most work that a killed process can lose. */
const LONGEST_WAIT_MS = 1000;
/** Jest kills a worker that has not exited half a second after its last file. */
const IDLE_MS = 100;

const IS_CACHING = !/--no-?compilation.cache/.test(String(process.execArgv));

/**
 * Those since the last reading.
 * @type {TestFile[]}
 */
let files = [];
let [nextReading, watching] = [0, false];
/** @type {NodeJS.Timeout | undefined} */
let idle;

/**
 * From Node 22 on, V8 would hand a later test file the script that it compiled for an earlier.
 * @template T
 * @param {unknown} file
 * @param {() => T} compile
 */
function compileAfresh(file, compile) {
  const compiled = files.at(-1)?.compiled;
  if (!compiled || typeof file !== "string" || isInstalled(file)) return compile();
  compiled.set(file, (compiled.get(file) ?? 0) + 1);
  v8.setFlagsFromString("--no-compilation-cache");
  try {
    return compile();
  } finally {
    if (IS_CACHING) v8.setFlagsFromString("--compilation-cache");
  }
}

/**
 * A module that had a script of another test file counts whole: V8 reports no function twice.
 * @param {Script[]} scripts
 * @param {Map<string, number>} compiled
 */
function withReusedScripts(scripts, compiled) {
  const unseen = new Map(compiled);
  for (const { path: file, length } of scripts) {
    if (length !== undefined) unseen.set(file, (unseen.get(file) ?? 0) - 1);
  }
  const reused = [...unseen].filter(([, count]) => count > 0);
  return [...scripts, ...reused.map(([file]) => ({ id: 0, path: file, functions: new Map() }))];
}

/** Saves the traces of the files that have ended. */
function flush() {
  clearTimeout(idle);
  const waiting = files;
  files = [];
  if (!waiting.some((it) => it.save)) return;
  attempt("some test files are not recorded", () => {
    const began = performance.now();
    const scripts = coverage.take();
    const ended = performance.now();
    nextReading = ended + Math.min((ended - began) * WORK_PER_READING, LONGEST_WAIT_MS);
    const starts = waiting.map(({ mark }) => scripts.find((it) => it.path === mark)?.id);
    waiting.forEach(({ save, compiled }, index) => {
      const [from, to] = [starts[index] ?? -Infinity, starts[index + 1] ?? Infinity];
      const own = scripts.filter(({ id }) => id > from && id < to);
      save?.(withReusedScripts(own, compiled));
    });
  });
}

/**
 * Starts a test file.
 * @param {string} folder
 * @param {boolean} borrowed Jest measures coverage with V8.
 * @returns {(save: (scripts: Script[]) => void, urgent: boolean) => void} What to call at its end.
 */
function begin(folder, borrowed) {
  clearTimeout(idle);
  if (!watching) {
    watching = true;
    intercept(vm, "compileFunction", (call, args) => compileAfresh(args[2]?.filename, call));
    process.on("exit", flush);
  }
  if (!coverage.isOwned()) flush();
  coverage.start({ borrowed, afresh: files.length === 0 });
  const mark = files.length > 0 ? path.join(folder, uniqueName("mark")) : undefined;
  if (mark) new vm.Script("0", { filename: mark }).runInThisContext();
  /** @type {TestFile} */
  const file = { mark, compiled: new Map() };
  files.push(file);
  return (save, urgent) => {
    file.save = save;
    if (urgent || !coverage.isOwned() || performance.now() >= nextReading) flush();
    else idle = setTimeout(flush, IDLE_MS).unref();
  };
}

module.exports = { begin, compileAfresh, flush };
