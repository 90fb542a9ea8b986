// Loads the addon, and turns its failures into errors with codes.
"use strict";

const { existsSync } = require("node:fs");
const path = require("node:path");

const { TestwakeError } = require("./error.cjs");

/**
 * What `src/lib.rs` exports. Requests and replies are JSON.
 * @typedef {object} Addon
 * @property {new (folder: string) => NativeWorkspace} Workspace
 * @property {new (start: string) => NativeRun} Run
 * @property {(ticket: string, file: string) => void} fail
 * @property {(runner: string, manifest: string) => string | null} unsupported
 * @property {(folder: string) => void} writeRecorder
 * @property {(argv: string[]) => number} main
 *
 * @typedef {object} NativeWorkspace
 * @property {() => string} root
 * @property {(name: string, request: string) => string} call
 * @property {(name: string, request: string) => Promise<string>} callAsync
 *
 * @typedef {object} NativeRun
 * @property {() => string} plan
 * @property {(file: string) => string} resolution
 * @property {() => string} cacheKey
 * @property {(files: string[]) => string[]} begin
 * @property {(file: string) => void} enter
 * @property {(file: string, ending: string) => void} leave
 * @property {(report: string) => string[]} record
 * @property {(status: number, problems: string[]) => string} settle
 * @property {() => void} close
 */

const PLATFORM = `${process.platform}-${process.arch}`;
const ADDON = path.join(__dirname, "..", `testwake.${PLATFORM}.node`);

/** @returns {Addon} */
function addon() {
  if (existsSync(ADDON)) return require(ADDON);
  throw new TestwakeError(
    "not_built",
    `this copy of testwake was not built for ${PLATFORM}; install it from its git repository, with Rust at hand and install scripts allowed`,
  );
}

/** @param {unknown} thrown */
function translate(thrown) {
  if (!(thrown instanceof Error) || !thrown.message.startsWith("{")) return thrown;
  const { code, message, near } = JSON.parse(thrown.message);
  return new TestwakeError(code, message, near);
}

/**
 * @template T
 * @param {(addon: Addon) => T} work
 */
function native(work) {
  try {
    return work(addon());
  } catch (thrown) {
    throw translate(thrown);
  }
}

module.exports = { ADDON, native, translate };
