// How each test file of a Jest run ended, and what else went wrong.
"use strict";

const { intercept } = require("../recorder.cjs");
const { jestsOwn } = require("./configured.cjs");

/** @typedef {Record<string, any>} Loose */
/** @import { Ending, TestFile } from "../session.cjs" */

/**
 * The reporters of the run.
 * @type {Loose[]}
 */
let reporters = [];
/** @type {Loose | undefined} */
let completed;
let watching = false;

/**
 * A reporter can fail the run, as that of coverage does, and the results do not say so. And only
 * reporters hear the results of a run that bails.
 * @param {Loose} globalConfig
 */
async function watchReporters(globalConfig) {
  [reporters, completed] = [[], undefined];
  if (watching) return;
  watching = true;
  const scheduler = await require(jestsOwn("@jest/core")).createTestScheduler(globalConfig, {});
  const prototype = Object.getPrototypeOf(scheduler);
  intercept(prototype, "addReporter", (call, [reporter]) => {
    reporters.push(reporter);
    return call();
  });
  /** @type {(contexts: unknown, results: Loose) => void} */
  const onRunComplete = (_, results) => void (completed = results);
  intercept(prototype, "scheduleTests", (call, _, self) => {
    self.addReporter({ onRunComplete });
    return call();
  });
}

/** @param {Loose} globalConfig */
function bailedResults({ bail }) {
  const hasBailed = bail > 0 && completed?.numFailedTests >= bail && !completed?.runExecError;
  return hasBailed ? completed : undefined;
}

/**
 * @param {Loose} file
 * @returns {Ending}
 */
function endingOf(file) {
  /** @type {Loose[]} */
  const tests = file.testResults;
  const skipped = tests.filter(({ status }) => status !== "passed" && status !== "failed");
  const retried = tests.some((test) => test.invocations > 1);
  return {
    failed: file.numFailingTests > 0 || Boolean(file.testExecError) || retried,
    skipped: skipped.map((test) => [...(test.ancestorTitles ?? []), String(test.title)]),
    idle: skipped.length === tests.length,
    seconds: (file.perfStats?.runtime ?? 0) / 1000,
  };
}

/**
 * @param {{ path: string }[]} tests Those that were to run, once for each project.
 * @param {Loose | undefined} results
 * @param {string | undefined} crashed The file that ended the process.
 */
function testFiles(tests, results, crashed) {
  /** @type {Map<string, TestFile>} */
  const files = new Map();
  const fileAt = (/** @type {string} */ path) => {
    const file = files.get(path) ?? { path, traces: 0, endings: [] };
    files.set(path, file);
    return file;
  };
  for (const { path } of tests) fileAt(path).traces += 1;
  for (const file of results?.testResults ?? [])
    fileAt(file.testFilePath).endings.push(endingOf(file));
  if (crashed) fileAt(crashed).endings.push({ failed: true, seconds: 0 });
  return [...files.values()];
}

/**
 * What fails the run besides its tests.
 * @param {Loose | undefined} results
 */
function problemsOf(results) {
  const errors = reporters.flatMap((reporter) => reporter.getLastError?.() ?? []);
  const { failure, unchecked, filesRemoved } = results?.snapshot ?? {};
  return [
    ...errors.map((error) => `a reporter failed the run: ${error.message ?? error}`),
    ...(failure && (unchecked || filesRemoved) ? ["some snapshots are obsolete"] : []),
  ];
}

module.exports = { bailedResults, problemsOf, testFiles, watchReporters };
