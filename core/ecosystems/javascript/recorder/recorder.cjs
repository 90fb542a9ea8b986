// Records what a test file uses, in the process that runs it. It needs no native code.
"use strict";

const { syncBuiltinESMExports } = require("node:module");

const { isInstalled, isOurs, ours } = require("./callers.cjs");
const { PRELOAD, watchChildren } = require("./children.cjs");
const coverage = require("./coverage.cjs");
const { watchFiles } = require("./files.cjs");
const { Log, intercept, state, uniqueName, unobserved } = require("./log.cjs");
const { isQuoted, watchQuoting } = require("./quoting.cjs");
const scopes = require("./scopes.cjs");
const { watchVariables } = require("./variables.cjs");

/** @typedef {import("./coverage.cjs").Generated} Generated */
/** @typedef {import("./coverage.cjs").Script} Script */
/**
 * @typedef {object} Ending What the core's `Ending` describes.
 * @property {boolean} failed
 * @property {string[][]} [skipped]
 * @property {boolean} [idle]
 * @property {boolean} [partial]
 * @property {boolean} [unfinished]
 * @property {number} seconds
 */

let installed = false;

/** What the project's code does in a worker outside any test file, as in setting up an environment. */
const betweenFiles = Object.assign(new Log(""), { selective: true });

/** Puts the hooks in place. They do nothing until there is a log. */
function install() {
  if (installed) return;
  installed = true;
  watchFiles();
  watchChildren();
  watchVariables(process, globalThis);
  watchQuoting(globalThis);
  syncBuiltinESMExports();
}

/**
 * Makes `log` the one that is written to.
 * @param {Log | undefined} log
 * @returns The one before.
 */
function switchTo(log) {
  install();
  const before = state.log;
  state.log = log;
  if (log?.scope) log.isWatched = scopes.enter(log.scope);
  else if (before?.scope) scopes.enter("");
  return before;
}

/**
 * The log of a test file.
 * @param {string} folder
 */
const testLog = (folder) => Object.assign(new Log(folder), { scope: uniqueName("test") });

/**
 * Writes a log as a trace, with the code that has run.
 * @param {Log} log
 * @param {object} about
 * @param {string} [about.name] That of a child's trace.
 * @param {string} [about.test]
 * @param {Ending} [about.ending]
 * @param {Map<string, Generated[]>} [about.generated] The modules that the runner loaded itself.
 * @param {[string, string[]][]} [about.imports] What the runner saw each of those import.
 * @param {Script[]} [about.sandbox] What has run, if `generated` is all of the test's code and any
 *   other is the runner's.
 */
function finish(log, { name, test, ending, generated = new Map(), imports = [], sandbox }) {
  unobserved(() => {
    const scripts = [];
    const [followed, whole] = [new Set(), new Set()];
    for (const script of sandbox ?? coverage.take()) {
      if (sandbox && !generated.has(script.path)) {
        // An environment has loaded it, and keeps it for later files.
        if (script.length !== undefined) betweenFiles.used.programs.add(script.path);
        continue;
      }
      const versions = generated.get(script.path) ?? [];
      const described = coverage.describe(log.folder, script, versions);
      const isFollowed = described && !isQuoted(log.quoted, described, versions);
      if (isFollowed) scripts.push(described);
      (isFollowed ? followed : whole).add(script.path);
    }
    // JSON files and addons have no script.
    const required = sandbox ? [] : Object.keys(require.cache);
    for (const file of [...generated.keys(), ...required, ...log.used.loaded]) {
      if (!followed.has(file) && !isOurs(file)) whole.add(file);
    }
    log.absorb(betweenFiles);
    const code = { scripts, loaded: [...whole], imports };
    log.save(name ?? uniqueName("test"), { test: test ?? null, ending: ending ?? null, ...code });
  });
}

module.exports = {
  Log,
  PRELOAD,
  betweenFiles,
  coverage,
  finish,
  intercept,
  isInstalled,
  isOurs,
  ours,
  share: scopes.share,
  switchTo,
  testLog,
  uniqueName,
  unobserved,
  watchQuoting,
  watchVariables,
};
