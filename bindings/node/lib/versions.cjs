// Keeps the plugins out of a runner whose internals they do not know.
"use strict";

const { native } = require("./native.cjs");

/** A runner may load its configuration several times. */
let hasTold = false;

/**
 * Whether the plugin can be used. If not, the user is told once.
 * @param {"jest" | "vitest"} runner
 * @param {() => string} findManifest Gives the path of the runner's `package.json`.
 */
function isSupported(runner, findManifest) {
  let refusal;
  try {
    refusal = native((addon) => addon.unsupported(runner, findManifest()));
  } catch {
    // Another tool may be reading the configuration. A missing addon is reported when selecting.
    return true;
  }
  if (refusal && !hasTold) process.stderr.write(`testwake: ${refusal}\n`);
  hasTold ||= Boolean(refusal);
  return !refusal;
}

module.exports = { isSupported };
