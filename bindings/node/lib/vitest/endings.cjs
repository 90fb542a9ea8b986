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
 * @param {Loose} vitest
 * @param {Loose} specification
 */
function isFiltered(vitest, specification) {
  const own = ["testLines", "testIds", "testNames", "testTagsFilter"].map(
    (it) => specification[it],
  );
  const pattern = specification.testNamePattern ?? vitest.getGlobalTestNamePattern();
  return Boolean(pattern) || [vitest.config.tagsFilter, ...own].some((it) => it?.length > 0);
}

/**
 * @param {Loose} vitest
 * @param {Loose[]} specifications
 * @param {boolean} threw Whether the run itself failed.
 */
function testFiles(vitest, specifications, threw) {
  const ignored = vitest.config.dangerouslyIgnoreUnhandledErrors;
  /** @type {(string | undefined)[]} */
  const blamed = ignored
    ? []
    : vitest.state.getUnhandledErrors().map((/** @type {Loose} */ it) => it?.VITEST_TEST_PATH);
  // An error that names no file is put down to the workers that crashed, as far as that goes.
  const crashes = specifications.filter((it) => isUnfinished(it.testModule)).length;
  const isUnexplained = threw || blamed.filter((it) => !it).length > crashes;

  /** @type {Map<string, import("../session.cjs").TestFile>} */
  const files = new Map();
  for (const specification of specifications) {
    const { moduleId: path, testModule: module, project } = specification;
    /** @type {import("../session.cjs").TestFile} */
    const file = files.get(path) ?? { path, traces: 0, endings: [] };
    files.set(path, file);
    if (specification.pool !== "typescript") file.traces += 1;
    else file.types = project.config.typecheck.ignoreSourceErrors && !file.types ? "own" : "any";
    if (isUnfinished(module)) {
      const failed = !vitest.isCancelling && !threw;
      if (failed || file.endings.length > 0)
        file.endings.push({ failed, partial: true, seconds: 0 });
      continue;
    }
    const states = [...module.children.allTests()].map((it) => it.result().state);
    const skipped =
      states.length === 0 || states.some((it) => it === "skipped" || it === "pending");
    const { collectDuration = 0, setupDuration = 0, duration = 0 } = module.diagnostic();
    file.endings.push({
      failed: hasFailed(module) || blamed.includes(path),
      skipped,
      partial:
        isUnexplained || (skipped && (vitest.isCancelling || isFiltered(vitest, specification))),
      seconds: (collectDuration + setupDuration + duration) / 1000,
    });
  }
  return [...files.values()];
}

module.exports = { hasFailed, testFiles };
