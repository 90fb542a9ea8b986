// Jest 29 makes its sequencer with no arguments. This finds what Jest 30 would have given it.
"use strict";

const { intercept } = require("../recorder.cjs");
const { jestsOwn } = require("./configured.cjs");

/** @typedef {Record<string, any>} Loose */
/** @typedef {{ contexts: { config: Loose }[], globalConfig: Loose }} Given */

/** @type {Given | undefined} */
let latest;

/**
 * Jest looks for each project's tests after it has made the sequencer, and before it uses it.
 * @returns {Given} It is filled during that search.
 */
function overhearSearch() {
  if (!latest) {
    const { prototype } = require(jestsOwn("@jest/core")).SearchSource;
    intercept(prototype, "getTestPaths", (call, [globalConfig], source) => {
      const given = /** @type {Given} */ (latest);
      given.globalConfig = globalConfig;
      if (!given.contexts.includes(source._context)) given.contexts.push(source._context);
      return call();
    });
  }
  return (latest = { contexts: [], globalConfig: {} });
}

module.exports = { overhearSearch };
