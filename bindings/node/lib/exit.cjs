// Calls back as late as a process allows, when its exit status is known.
"use strict";

/**
 * Any listener of `exit` may change the status, as Jest's does, so this one keeps the last place.
 * @param {(status: number) => void} callback
 * @returns {() => void} What cancels it.
 */
function atExit(callback) {
  let waiting = true;
  const last = (/** @type {number} */ code) => callback(Number(process.exitCode ?? code));
  const moveBack = () => void (waiting && process.off("exit", last).on("exit", last));
  /** @type {(event: string | symbol, listener: unknown) => void} */
  const notice = (event, listener) => {
    if (event === "exit" && listener !== last) queueMicrotask(moveBack);
  };
  process.on("exit", last).on("newListener", notice);
  return () => {
    waiting = false;
    process.off("exit", last).off("newListener", notice);
  };
}

module.exports = { atExit };
