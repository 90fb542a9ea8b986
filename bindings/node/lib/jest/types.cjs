// Keeps Jest from using what it has cached of a module once a type that the module sees has changed.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");

const { intercept, unobserved } = require("../recorder.cjs");

/** @type {{ folder?: string, keys?: Record<string, string> }} */
let latest = {};

/**
 * @param {Record<string, any>} transformer
 * @param {string} folder That of the run. The core leaves the keys there if a compiler needs them.
 */
function keyByTypes(transformer, folder) {
  const file = path.join(folder, "type-keys.json");
  const read = () => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined);
  if (latest.folder !== folder) latest = { folder, keys: unobserved(read) };
  const { keys } = latest;
  if (!keys) return;
  intercept(
    transformer,
    "_buildCacheKeyFromFileInfo",
    (call, [, name]) => call() + (keys[name] ?? ""),
  );
}

module.exports = { keyByTypes };
