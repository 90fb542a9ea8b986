// Tells from the stack on whose behalf something is read.
"use strict";

const path = require("node:path");

const FRAMES = 40;

/** The packages with which Jest loads modules, and reads source maps. */
const JEST_LOADER =
  /[\\/]node_modules[\\/](jest-(runtime|resolve|runner|haste-map)|@jest[\\/]transform)[\\/]/;

/** The packages that open a source to compile its types into another module, as Vue's props are. */
const TYPE_READER = /[\\/]node_modules[\\/](typescript|@vue[\\/]compiler-sfc)[\\/]/;

/** The folders of testwake's own code. */
const ours = [__dirname];

/** @param {string} file */
const isOurs = (file) => ours.some((folder) => file.includes(folder));

/** @param {string} file */
const isInstalled = (file) => file.includes(`${path.sep}node_modules${path.sep}`);

/**
 * Vite's module runner evaluates the project's modules as text, with no name.
 * @param {NodeJS.CallSite} site
 */
const fileOf = (site) =>
  site.getFileName() || (site.getEvalOrigin()?.includes("module-runner") ? "<module>" : "");

/** The calls that led here from outside testwake, innermost first. */
function callSites() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.prepareStackTrace = (_, sites) => sites;
  Error.stackTraceLimit = FRAMES;
  try {
    const sites = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (new Error().stack));
    return sites.filter((it) => fileOf(it) && !isOurs(fileOf(it)));
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/**
 * `loader` is Node's module loader, or a transform that it called, and `jest` is Jest's. `other` is
 * an installed package on its own.
 * @returns {"project" | "loader" | "jest" | "other"}
 */
function caller() {
  const sites = callSites();
  const first = sites.find((it) => !/^node:|graceful-fs/.test(fileOf(it)));
  if (JEST_LOADER.test(first?.getFileName() ?? "")) return "jest";
  for (const site of sites) {
    const file = fileOf(site);
    if (site.isAsync()) break;
    if (file.startsWith("node:internal/modules/")) {
      const name = `${site.getFunctionName()} ${site.getMethodName()}`;
      return name.includes("_compile") || file.endsWith("module_job") ? "other" : "loader";
    }
    // The compiler checks the types in what it reads, so all of the text counts.
    if (/[\\/]node_modules[\\/]typescript[\\/]/.test(file)) return "other";
    // Vite runs a configuration from a bundle that it writes among the packages.
    if (!file.startsWith("node:") && (!isInstalled(file) || file.includes(".vite-temp"))) {
      return "project";
    }
  }
  return "other";
}

/**
 * Whether what the caller does is something that the log's tests depend on.
 * @param {import("./log.cjs").Log} log
 */
function counts(log) {
  const who = caller();
  return who === "project" || (who === "other" && (!log.selective || log.settingUp));
}

/** Whether a compiler is the caller, and wants a file for its types. */
function isForTypes() {
  return callSites().some((site) => !site.isAsync() && TYPE_READER.test(fileOf(site)));
}

module.exports = { callSites, caller, counts, isForTypes, isInstalled, isOurs, ours };
