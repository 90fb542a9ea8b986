// Jest's own sequencer, less the files of other shards. It is for runs without the npm package.
"use strict";

const { readFileSync, writeFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");

const jestConfig = Object.keys(require.cache).find((file) => /[\\/]jest-config[\\/]/.test(file));
const Usual = createRequire(jestConfig ?? __filename)("@jest/test-sequencer").default;

module.exports = class Sequencer extends Usual {
  /** @param {{ path: string }[]} tests */
  sort(tests) {
    const others = new Set(JSON.parse(readFileSync(path.join(__dirname, "others.json"), "utf8")));
    const kept = tests.filter((test) => !others.has(test.path));
    const chosen = { files: kept.map((test) => test.path), elsewhere: tests.length - kept.length };
    writeFileSync(path.join(__dirname, "chosen.json"), JSON.stringify(chosen));
    return super.sort(kept);
  }
};
