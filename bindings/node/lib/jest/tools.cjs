// The modules that a process of Jest has loaded outside the sandbox.
"use strict";

const { isOurs } = require("../recorder.cjs");

/**
 * The module of each environment class that has been used.
 * @type {Map<unknown, NodeJS.Module | undefined>}
 */
const environments = new Map();

/**
 * Answers by what they are about. They hold for as long as no further module is loaded.
 * @type {Map<unknown, { modules: number, files: string[] }>}
 */
const answers = new Map();

/**
 * @param {unknown} subject
 * @param {() => Iterable<NodeJS.Module>} find
 */
function remembered(subject, find) {
  const modules = Object.keys(require.cache).length;
  let answer = answers.get(subject);
  if (answer?.modules !== modules)
    answers.set(subject, (answer = { modules, files: filesOf(find()) }));
  return answer.files;
}

const loaded = () => Object.values(require.cache).filter((it) => it !== undefined);

/**
 * Some modules and all that they require.
 * @param {NodeJS.Module[]} modules
 */
function closure(modules) {
  const found = new Set(modules);
  for (const { children, filename } of found) {
    // Jest loads whatever is configured through this package.
    if (/[\\/]jest-util[\\/]/.test(filename)) continue;
    for (const child of children ?? []) found.add(child);
  }
  return found;
}

/**
 * One file stands for an installed package.
 * @param {Iterable<NodeJS.Module>} modules
 */
function filesOf(modules) {
  const files = [...modules].map((it) => it.filename).filter((it) => it && !isOurs(it));
  const packageOf = (/** @type {string} */ file) =>
    /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(file)?.[0] ?? file;
  return [...new Map(files.map((file) => [packageOf(file), file])).values()];
}

/**
 * The files of a test's environment; nothing if it is an ES module.
 * @param {object} environment
 */
function environmentFiles({ constructor }) {
  if (!environments.has(constructor)) {
    const value = (/** @type {unknown} */ exports) =>
      Object.getOwnPropertyDescriptor(Object(exports), "default")?.value;
    const own = loaded().filter(
      (it) => it.exports === constructor || value(it.exports) === constructor,
    );
    // A module may pass another's class on.
    environments.set(constructor, own.length === 1 ? own[0] : undefined);
  }
  const module = environments.get(constructor);
  return module && remembered(module, () => closure([module]));
}

/** The files that any test may depend on: all but those that only environments have loaded. */
function toolFiles() {
  return remembered("tools", () => {
    const theirs = closure([...environments.values()].filter((it) => it !== undefined));
    return closure(loaded().filter((it) => !theirs.has(it)));
  });
}

module.exports = { environmentFiles, toolFiles };
