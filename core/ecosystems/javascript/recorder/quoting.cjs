// Notes the functions whose text is taken. A test can depend on that without ever calling them.
"use strict";

const { readFileSync } = require("node:fs");

const { intercept, note } = require("./log.cjs");

const NATIVE = "{ [native code] }";
const COMPILED = /\.([cm]?ts|[jt]sx)$/;

/** @type {WeakSet<object>} */
const watched = new WeakSet();

/** @param {any} realm A global object. */
function watchQuoting(realm) {
  const { prototype } = realm.Function;
  if (watched.has(prototype)) return;
  watched.add(prototype);
  intercept(prototype, "toString", (call) => {
    const text = call();
    if (!text.endsWith(NATIVE)) note((log) => log.quoted.add(text));
    return text;
  });
}

/**
 * Whether one of `texts` may be that of a function in a module.
 * @param {Set<string>} texts
 * @param {{ path: string, layout: string | null }} script
 * @param {import("./coverage.cjs").Generated[]} generated What the runner made of the module.
 */
function isQuoted(texts, script, generated) {
  if (texts.size === 0) return false;
  const codes = generated.map((it) => it.code);
  if (codes.length === 0) {
    // A loader has compiled it, to code that nobody kept.
    if (script.layout || COMPILED.test(script.path)) return true;
    try {
      codes.push(readFileSync(script.path, "utf8"));
    } catch {
      return true;
    }
  }
  return [...texts].some((text) => codes.some((code) => code.includes(text)));
}

module.exports = { isQuoted, watchQuoting };
