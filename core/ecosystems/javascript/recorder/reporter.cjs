// A reporter of node:test that tells the core how each file ended. It writes each line at once, so
// that a crash loses none.
"use strict";

const { appendFileSync } = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const { hasFailed, isSkipped } = require("./tally.cjs");

/** @param {unknown} line */
const tell = (line) => appendFileSync(path.join(__dirname, "heard"), `${JSON.stringify(line)}\n`);

/** @param {string} place */
const resolve = (place) => (place.startsWith("file:") ? fileURLToPath(place) : path.resolve(place));

/** @param {Record<string, any>} summary */
function missesThreshold({ thresholds, totals }) {
  const covered = {
    line: totals.coveredLinePercent,
    branch: totals.coveredBranchPercent,
    function: totals.coveredFunctionPercent,
  };
  return Object.entries(covered).some(([kind, percent]) => percent < thresholds?.[kind]);
}

/**
 * @param {string} type
 * @param {Record<string, any>} data
 */
function hear(type, data) {
  if (type === "test:coverage" && missesThreshold(data.summary)) {
    tell({ problem: "coverage is below its threshold" });
  }
  if (!["test:pass", "test:fail", "test:complete"].includes(type)) return;
  const file = resolve(data.file ?? data.name);
  const passed = type === "test:complete" ? data.details.passed : type === "test:pass";
  // Node has a test for each file's process, which is named after the file.
  if (data.nesting === 0 && (data.line ?? 1) === 1 && path.resolve(data.name) === file) {
    const seconds = type === "test:complete" ? data.details.duration_ms / 1000 : 0;
    tell({ file: [file, { failed: !passed, seconds }] });
  } else if (type !== "test:complete") {
    tell({ test: [file, { failed: hasFailed(type, data), idle: isSkipped(data) }] });
  }
}

/** @param {AsyncIterable<{ type: string, data: any }>} events */
module.exports = async function* report(events) {
  tell("started");
  for await (const { type, data } of events) hear(type, data);
  tell("finished");
  yield "";
};
