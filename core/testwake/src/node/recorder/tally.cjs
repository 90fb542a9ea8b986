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
 * Node offers a file no way to the stream of its own tests, so this waits for its first event.
 * @param {(event: string, data: Loose) => void} listen
 */
function onTestEvents(listen) {
  const { prototype } = Readable;
  /**
   * @this {Readable}
   * @param {any[]} args
   */
  function emit(...args) {
    const usual = Object.getPrototypeOf(prototype).emit;
    if (this.constructor?.name === "TestsStream") {
      if (prototype.emit === emit) Reflect.deleteProperty(prototype, "emit");
      for (const event of ["test:enqueue", "test:start", "test:pass", "test:fail", "test:plan"]) {
        this.on(event, (data) => listen(event, data));
      }
    }
    return usual.apply(this, args);
  }
  Object.defineProperty(prototype, "emit", { value: emit, configurable: true, writable: true });
}

/** @returns {() => Omit<import("./recorder.cjs").Ending, "seconds">} How they stand. */
function watchTests() {
  /** @type {string[]} */
  const titles = [];
  /** @type {string[][]} */
  const skipped = [];
  let [used, failed, ran, replayed, planned, waiting] = [false, false, false, false, false, 0];
  onTestEvents((event, test) => {
    const isTop = test.nesting === 0;
    used = true;
    if (event === "test:plan") planned ||= isTop;
    else if (event === "test:enqueue") waiting += Number(isTop);
    else if (event === "test:start") titles[test.nesting] = test.name;
    else {
      waiting -= Number(isTop);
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
    unfinished: !planned && waiting > 0,
  });
}

module.exports = { hasFailed, isSkipped, watchTests };
