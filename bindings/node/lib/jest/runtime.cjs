// Wraps jest-runtime, which Jest makes for each test file before its setup files run.
"use strict";

const { existsSync, readFileSync } = require("node:fs");
const path = require("node:path");

const recorder = require("../recorder.cjs");
const { Session, attempt, noteFailure } = require("../session.cjs");
const readings = require("./readings.cjs");
const { environmentFiles, toolFiles } = require("./tools.cjs");
const { keyByTypes } = require("./types.cjs");

/** @import { Ending, Generated, Script } from "../../recorder/recorder.cjs" */
/** @typedef {Record<string, any>} Loose */
/** @typedef {Pick<Generated, "before" | "after">} Wrapper */

const { intercept, unobserved } = recorder;
const clock = process.hrtime.bigint;

/** The tools that this process has reported, each with the folder of its run. */
const reported = new Set();

/**
 * What setting up has used, for each class of environment.
 * @type {Map<unknown, InstanceType<typeof recorder.Log>>}
 */
const setups = new Map();

/** The log between test files: in a worker, this is loaded before the first environment is made. */
let outer = recorder.switchTo(recorder.betweenFiles) ?? recorder.betweenFiles;
recorder.switchTo(outer);

/** @type {Wrapper} */
const UNWRAPPED = { before: 0, after: 0 };

/**
 * Jest 29 compiles a script that wraps the module's code in a function. Jest 30 compiles the
 * function alone.
 * @param {Loose} runtime
 * @returns {Wrapper}
 */
function watchWrapping(runtime) {
  if (!runtime.wrapCodeInModuleWrapper) return UNWRAPPED;
  intercept(runtime, "createScriptFromCode", (call, [, file]) =>
    readings.compileAfresh(file, call),
  );
  const [before, after] = runtime.wrapCodeInModuleWrapper("\0").split("\0");
  return { before: before.length, after: after.length };
}

/**
 * Keeps what the transformer generates. What it reads meanwhile is no input of this test alone.
 * @param {Loose} transformer
 * @param {Wrapper} wrapper That of a CommonJS module.
 */
function watchTransforms(transformer, wrapper) {
  /** @type {Map<string, Generated[]>} */
  const generated = new Map();
  /** @type {(file: string, result: any, around?: Wrapper) => any} */
  const keep = (file, result, around = UNWRAPPED) => {
    const { code, sourceMapPath } = result;
    // A result from Jest's cache names a source map whether or not it has one.
    const map = () =>
      sourceMapPath && existsSync(sourceMapPath) ? readFileSync(sourceMapPath, "utf8") : undefined;
    const known = generated.get(file) ?? [];
    const isNew = typeof code === "string" && !known.some((it) => it.code === code);
    generated.set(file, isNew ? [...known, { code, ...around, map }] : known);
    return result;
  };
  /** @param {string} file */
  const share = (file) => (transformer.shouldTransform(file) ? recorder.share() : undefined);
  intercept(transformer, "transform", (call, [file]) => {
    const end = share(file);
    try {
      return keep(file, unobserved(call), wrapper);
    } finally {
      end?.();
    }
  });
  intercept(transformer, "transformAsync", async (call, [file]) => {
    const end = share(file);
    try {
      return keep(file, await unobserved(call));
    } finally {
      end?.();
    }
  });
  intercept(transformer, "transformJson", (call, [file, options]) =>
    options?.isInternalModule ? call() : keep(file, unobserved(call)),
  );
  return generated;
}

/**
 * A test's title, after those of its suites.
 * @param {Loose} test
 * @returns {string[]}
 */
const titlesOf = (test) => (test.parent ? [...titlesOf(test.parent), String(test.name)] : []);

/**
 * Follows the events of jest-circus.
 * @param {Loose} environment
 * @returns {() => Ending | undefined} How the file ended, if it got to its end.
 */
function watchEvents(environment) {
  const [own, began] = [environment.handleTestEvent, clock()];
  /** @type {string[][]} */
  const skipped = [];
  let [failed, tests, ended] = [false, 0, false];
  environment.handleTestEvent = (/** @type {Loose} */ event, /** @type {Loose} */ state) => {
    if (event.name === "test_start") tests += 1;
    if (event.name === "test_skip" || event.name === "test_todo")
      skipped.push(titlesOf(event.test));
    if (event.name === "test_done" && event.test.errors.length > 0) failed = true;
    if (event.name === "teardown") {
      [ended, failed] = [true, failed || state.unhandledErrors.length > 0];
    }
    return own?.call(environment, event, state);
  };
  return () => {
    const idle = skipped.length === tests;
    const seconds = Number(clock() - began) / 1e9;
    return ended ? { failed: failed || tests === 0, skipped, idle, seconds } : undefined;
  };
}

/**
 * An environment's module outlives a test file, and may keep what its first `setup` has read.
 * @param {Loose} environment
 * @param {string} folder
 */
function watchSetup(environment, folder) {
  const known = setups.get(environment.constructor);
  const log = known?.folder === folder ? known : new recorder.Log(folder);
  setups.set(environment.constructor, log);
  intercept(environment, "setup", async (call) => {
    const before = recorder.switchTo(log);
    try {
      return await call();
    } finally {
      recorder.switchTo(before);
    }
  });
  return log;
}

/**
 * It stands apart from `record`, so that it keeps nothing of the file's realm alive.
 * @param {InstanceType<typeof recorder.Log>} log
 * @param {{ test: string, ending?: Ending, generated: Map<string, Generated[]> }} about
 * @returns {(sandbox: Script[]) => void}
 */
const saver = (log, about) => (sandbox) =>
  attempt(`${about.test} is not recorded`, () => recorder.finish(log, { ...about, sandbox }));

/**
 * @param {string} ticket
 * @param {Loose} runtime
 * @param {any[]} args Those of its constructor.
 */
function record(ticket, runtime, args) {
  const [config, environment, , transformer, sources, , test, globalConfig] = args;
  const log = recorder.testLog(JSON.parse(ticket).folder);
  const { used } = log;
  // Only a file that runs in Jest's main process finds a session.
  const session = Session.current;
  session?.enter(test);
  const generated = watchTransforms(transformer, watchWrapping(runtime));
  keyByTypes(transformer, log.folder);
  const ending = watchEvents(environment);
  intercept(runtime, "requireInternalModule", (call) => unobserved(call));
  recorder.watchVariables(environment.global.process, environment.global);
  recorder.watchQuoting(environment.global);
  for (const file of [...config.setupFiles, ...config.setupFilesAfterEnv]) used.entries.add(file);
  const [setup, files] = [watchSetup(environment, log.folder), environmentFiles(environment)];
  for (const file of files ?? [config.testEnvironment]) used.programs.add(file);
  if (!files && /@jest-environment\s/.test(sources.get(test) ?? "")) {
    used.escaped.add("code").add("variables");
  }

  const borrowed = globalConfig.collectCoverage && globalConfig.coverageProvider === "v8";
  const handOver = readings.begin(log.folder, borrowed);
  // These end a process without warning, or need a file's realm to be freed at once.
  const urgent = Boolean(
    globalConfig.bail || globalConfig.workerIdleMemoryLimit || config.detectLeaks,
  );

  // Jest reads snapshots with functions that it took before ours were in place.
  intercept(runtime, "teardown", (call) => {
    const matchers = environment.global?.[Symbol.for("$$jest-matchers-object")];
    const usual = path.join(path.dirname(test), "__snapshots__", `${path.basename(test)}.snap`);
    used.read.add(matchers?.state?.snapshotState?._snapshotPath ?? usual);
    return call();
  });
  intercept(environment, "teardown", async (call) => {
    let torn = false;
    try {
      await call();
      torn = true;
    } finally {
      recorder.switchTo(outer);
      attempt(`${test} is not recorded`, () => {
        log.absorb(setup);
        session?.keep(setup);
        // Jest reads source maps from its cache, and they follow from the sources.
        for (const file of used.loaded) {
          if (file.startsWith(path.join(config.cacheDirectory, "jest-transform-cache-")))
            used.loaded.delete(file);
        }
        const tools = toolFiles().filter((it) => !reported.has(log.folder + it));
        for (const file of tools) used.tools.add(file);
        const end = torn ? ending() : { failed: true, seconds: 0 };
        if (end?.failed) noteFailure(ticket, test);
        if (end) session?.leave(test, end);
        handOver(saver(log, { test, ending: end, generated }), urgent);
        for (const file of tools) reported.add(log.folder + file);
      });
    }
  });
  const before = recorder.switchTo(log);
  // A file whose setup throws is never torn down, and leaves its log behind.
  if (before?.selective) outer = before;
}

/** @param {any[]} args */
module.exports = function Runtime(...args) {
  const own = require(args[0].testwake.runtime);
  const runtime = new (own.default ?? own)(...args);
  const ticket = process.env.TESTWAKE_TICKET;
  if (ticket) attempt(`${args[6]} is not recorded`, () => record(ticket, runtime, args));
  return runtime;
};
