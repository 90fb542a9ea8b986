// Follows the tests of node:test in their file's own process. Its parent cannot always tell whose
// a test is, and never hears of those that a call of `process.exit` cuts off.
"use strict";

const { Readable } = require("node:stream");

/** @typedef {Record<string, any>} Loose */

/** @param {unknown} mark Node gives a reason, which may be empty, or true. */
const isSet = (mark) => (mark ?? false) !== false;

/** @param {Loose} test */
const isSkipped = (test) => isSet(test.skip) || isSet(test.todo);

/** @type {(event: string, test: Loose) => boolean} */
const hasFailed = (event, test) => event === "test:fail" && !isSet(test.todo);

/**
 * Node offers a file no way to the stream of its own tests, so this waits for its first event. Tests
 * that a filter drops have another stream, on which none ever starts.
 * @param {(event: string, data: Loose, stream: Readable) => void} listen
 */
function onTestEvents(listen) {
  const { prototype } = Readable;
  const known = new WeakSet();
  /**
   * @this {Readable}
   * @param {any[]} args
   */
  function emit(...args) {
    if (this.constructor?.name === "TestsStream" && !known.has(this)) {
      known.add(this);
      this.once(
        "test:start",
        () => prototype.emit === emit && Reflect.deleteProperty(prototype, "emit"),
      );
      for (const event of ["test:enqueue", "test:start", "test:pass", "test:fail", "test:plan"]) {
        this.on(event, (data) => listen(event, data, this));
      }
    }
    return Object.getPrototypeOf(prototype).emit.apply(this, args);
  }
  Object.defineProperty(prototype, "emit", { value: emit, configurable: true, writable: true });
}

/** @returns {() => Omit<import("./recorder.cjs").Ending, "seconds">} How they stand. */
function watchTests() {
  /** @type {string[]} */
  const titles = [];
  /** @type {string[][]} */
  const skipped = [];
  let [used, failed, ran, replayed, planned] = [false, false, false, false, false];
  /**
   * How many tests at the top have no result yet.
   * @type {Map<Readable, number>}
   */
  const waiting = new Map();
  /** @type {Readable | undefined} */
  let reporting;
  onTestEvents((event, test, stream) => {
    const isTop = test.nesting === 0;
    const wait = (/** @type {number} */ more) =>
      waiting.set(stream, (waiting.get(stream) ?? 0) + more);
    if (event === "test:start") reporting = stream;
    used = true;
    if (event === "test:plan") planned ||= isTop;
    else if (event === "test:enqueue") wait(Number(isTop));
    else if (event === "test:start") titles[test.nesting] = test.name;
    else {
      wait(-Number(isTop));
      failed ||= hasFailed(event, test);
      replayed ||= test.details?.attempt > 0;
      if (isSkipped(test)) skipped.push([...titles.slice(0, test.nesting), test.name]);
      else ran ||= test.details?.type !== "suite";
    }
  });
  // A script that defines no test is one itself.
  return () => ({
    failed,
    skipped,
    idle: used && !ran,
    partial: replayed || (used && !planned),
    unfinished: !planned && (reporting ? Number(waiting.get(reporting)) > 0 : used),
  });
}

module.exports = { hasFailed, isSkipped, watchTests };
