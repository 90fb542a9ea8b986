// warm.cjs ROOT UNIT ROUNDS: prints the median seconds of an unsaved selection, and its size.
"use strict";

const { Workspace } = require("testwake");

const [root, unit, rounds] = process.argv.slice(2);
const workspace = new Workspace(root);
let count = 0;
const seconds = Array.from({ length: Number(rounds) }, () => {
  const start = performance.now();
  count = workspace.select({ files: [unit], save: false }).tests.length;
  return (performance.now() - start) / 1000;
});
console.log(seconds.toSorted((a, b) => a - b)[seconds.length >> 1], count);
