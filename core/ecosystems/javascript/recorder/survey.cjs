// Tells the core which Node this is, and which files its `--test` would find. Node gets this as
// text, with the question as its argument.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/** @type {{ patterns: string[], typescript: boolean }} */
const { patterns, typescript } = JSON.parse(process.argv[1]);

const kinds = typescript || process.features.typescript ? ["js", "ts"] : ["js"];
const extensions = kinds.flatMap((kind) => [kind, `m${kind}`, `c${kind}`]);
const USUAL = `**/{test,test/**/*,test-*,*[._-]test}.{${extensions}}`;

/** @param {string} file */
function stat(file) {
  try {
    return fs.statSync(file);
  } catch {
    return undefined;
  }
}

/**
 * The search of Node 20, which has no globs. It enters hidden and linked folders.
 * @param {string} folder
 * @param {boolean} underTest Whether a folder above is named `test`.
 * @returns {string[]}
 */
function walk(folder, underTest = false) {
  const takesAll = underTest || path.basename(path.resolve(folder)) === "test";
  return fs.readdirSync(folder).flatMap((name) => {
    const [file, { name: stem, ext }] = [path.join(folder, name), path.parse(name)];
    const found = stat(file);
    if (found?.isDirectory()) return name === "node_modules" ? [] : walk(file, takesAll);
    const isNamed = takesAll || /^test(-.+)?$|.[._-]test$/.test(stem);
    return found?.isFile() && isNamed && extensions.includes(ext.slice(1)) ? [file] : [];
  });
}

/**
 * @param {string} pattern
 * @param {string} [cwd]
 */
function glob(pattern, cwd = ".") {
  const exclude = (/** @type {string} */ name) => name === "node_modules";
  return fs.globSync(pattern, { cwd, exclude }).map((file) => path.resolve(cwd, file));
}

const hasGlobs = "globSync" in fs;

/** @param {string} pattern */
function find(pattern) {
  const found = stat(pattern);
  if (found?.isDirectory()) return hasGlobs ? glob(USUAL, pattern) : walk(pattern);
  // A path that exists means that file, even if it can be read as a glob too.
  return [...(found ? [pattern] : []), ...(hasGlobs ? glob(pattern) : [])];
}

const major = parseInt(process.versions.node);
console.log(
  JSON.stringify({
    version: process.version,
    major,
    platform: `${major} ${process.platform} ${process.arch}`,
    hasGlobs,
    found: (patterns.length > 0 ? patterns : ["."]).map(find),
  }),
);
