// Tells the process watcher on whose behalf this thread uses files. With no watcher it does nothing.
"use strict";

const { existsSync } = require("node:fs");
const { isMainThread } = require("node:worker_threads");

/** No file can be below these. The watcher answers a lookup there, and takes the rest as a name. */
const PROCESS = "/dev/null/testwake/scope/";
const THREAD = "/dev/null/testwake/thread-scope/";

/** Ends the scope of a program that no recorder follows. */
const PROGRAM = "+program";

/** The scope of the test file that is running, and how many pieces of shared work interrupt it. */
let [own, sharing] = ["", 0];
let isHeard = false;

const current = () => (sharing > 0 ? "" : own);

/**
 * Asynchronous calls run on other threads, so the main thread marks its whole process.
 * @param {string} [place]
 * @param {string} [name]
 */
function mark(place = isMainThread ? PROCESS : THREAD, name = current()) {
  return process.platform === "linux" && existsSync(place + name);
}

/**
 * @param {string} scope Empty for what all test files share.
 * @returns Whether a watcher has heard it.
 */
function enter(scope) {
  own = scope;
  return (isHeard = mark());
}

/**
 * Starts work whose result later test files get too.
 * @returns {() => void} What ends it.
 */
function share() {
  if (!isHeard) return () => {};
  if (sharing++ === 0) mark();
  return () => void (--sharing === 0 && mark());
}

/**
 * Calls a function that starts a program, all of whose files count.
 * @template T
 * @param {() => T} start
 */
function startingProgram(start) {
  if (!mark(THREAD, current() + PROGRAM)) return start();
  try {
    return start();
  } finally {
    mark(THREAD, isMainThread ? "" : current());
  }
}

module.exports = { enter, share, startingProgram };
