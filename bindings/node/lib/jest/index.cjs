// Everything hangs on the sequencer: it is the one hook that sees every project once Jest has
// applied presets and flags, and that no flag such as `--reporters` replaces.
"use strict";

const { readOptions } = require("../options.cjs");
const { isSupported } = require("../versions.cjs");
const { configured, jestsOwn } = require("./configured.cjs");

const SEQUENCER = require.resolve("./sequencer.cjs");

/**
 * @param {any} config
 * @param {import("../options.cjs").Options} [given]
 * @returns {any}
 */
function withTestwake(config = {}, given = {}) {
  const options = readOptions(given);
  if (!options.enabled) return config;
  if (typeof config === "function") {
    return async (/** @type {unknown[]} */ ...args) => withTestwake(await config(...args), given);
  }
  if (typeof config.then === "function") {
    return config.then((/** @type {object} */ it) => withTestwake(it, given));
  }
  if (!isSupported("jest", () => jestsOwn("@jest/core/package.json"))) return config;
  configured.options = options;
  if (config.testSequencer !== SEQUENCER) configured.own = config;
  return { ...config, testSequencer: SEQUENCER, passWithNoTests: true };
}

module.exports = { withTestwake };
