// How each test file of a Vitest run ended.
"use strict";

/** @typedef {Record<string, any>} Loose */

/** @param {Loose} module */
function hasFailed(module) {
  const retried = [...module.children.allTests()].some((it) => it.diagnostic()?.retryCount > 0);
  return retried || module.state() === "failed" || !module.ok();
}

/** @param {Loose | undefined} module */
const isUnfinished = (module) => !module || ["pending", "queued"].includes(module.state());

/**
 * A test's title, after those of its suites.
 * @param {Loose} task
 * @returns {string[]}
 */
const titlesOf = (task) => (task.type === "module" ? [] : [...titlesOf(task.parent), task.name]);

/**
 * @param {Loose} module
 * @returns {import("../session.cjs").Ending}
 */
function endingOf(module) {
  const tests = [...module.children.allTests()];
  const inState = (/** @type {string} */ state) =>
    tests.filter((it) => it.result().state === state);
  const { collectDuration = 0, setupDuration = 0, duration = 0 } = module.diagnostic();
  return {
    failed: hasFailed(module),
    skipped: inState("skipped").map(titlesOf),
    idle: inState("passed").length === 0,
    partial: inState("pending").length > 0,
    seconds: (collectDuration + setupDuration + duration) / 1000,
  };
}

/**
 * @param {Loose} vitest
 * @param {Loose[]} specifications
 * @returns {Required<Pick<import("../session.cjs").Report, "files" | "problems" | "stopped">>}
 */
function resultsOf(vitest, specifications) {
  const ignored = vitest.config.dangerouslyIgnoreUnhandledErrors;
  /** @type {Loose[]} */
  const errors = ignored ? [] : vitest.state.getUnhandledErrors();
  const blamed = errors.map((error) => error?.VITEST_TEST_PATH);
  // A worker that crashes leaves its file unfinished, and an error that names no file.
  const unfinished = specifications.filter((it) => isUnfinished(it.testModule)).length;
  const nameless = blamed.filter((file) => !file).length;
  const crashed = nameless > 0 && !vitest.isCancelling;

  /** @type {Map<string, import("../session.cjs").TestFile>} */
  const files = new Map();
  for (const { moduleId: path, testModule: module, project, pool } of specifications) {
    /** @type {import("../session.cjs").TestFile} */
    const file = files.get(path) ?? { path, traces: 0, endings: [] };
    files.set(path, file);
    if (pool !== "typescript") file.traces += 1;
    else file.types = project.config.typecheck.ignoreSourceErrors && !file.types ? "own" : "any";
    if (!isUnfinished(module)) {
      const ending = endingOf(module);
      file.endings.push({ ...ending, failed: ending.failed || blamed.includes(path) });
    } else {
      file.endings.push({ failed: crashed, idle: true, unfinished: true, seconds: 0 });
    }
  }
  const isExplained = errors.length === nameless && nameless <= (crashed ? unfinished : 0);
  return {
    files: [...files.values()],
    problems: isExplained ? [] : ["Vitest caught an unhandled error"],
    stopped: Boolean(vitest.isCancelling),
  };
}

module.exports = { hasFailed, resultsOf };
