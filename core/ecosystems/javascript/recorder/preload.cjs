// Node loads this first in a Vitest worker, in a file of `node --test` and in a traced child.
"use strict";

const { existsSync } = require("node:fs");
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");

const { TRACE } = require("./children.cjs");
const recorder = require("./recorder.cjs");
const { watchTests } = require("./tally.cjs");

/** Options that name a file which Node reads, or runs out of sight. */
const FILE_OPTION =
  /^--(env-file(?:-if-exists)?|(?:experimental-)?loader|test-global-setup)(?:=(.*))?$/;

/** @param {import("./log.cjs").Log} log */
function noteOptions(log) {
  process.execArgv.forEach((option, index, all) => {
    const [, name, value = all[index + 1]] = FILE_OPTION.exec(option) ?? [];
    if (!name || !value) return;
    const file = path.resolve(value);
    if (name.startsWith("env-file")) log.used.read.add(file);
    else if (existsSync(file)) log.used.programs.add(file);
    else log.used.packages.add(value.split("/", value.startsWith("@") ? 2 : 1).join("/"));
  });
}

/** @param {import("./log.cjs").Log} log */
function noteEntry(log) {
  const script = process.argv[1];
  const isGiven = process.execArgv.some((it) => /^(-e|-pe?|--eval|--print)(=|$)/.test(it));
  log.evaluates = isGiven || !script || script === "-";
  // A script that is missing is never loaded.
  if (!log.evaluates && !existsSync(script)) {
    for (const suffix of ["", ".js"]) log.used.probed.add(path.resolve(script + suffix));
  }
}

/** @param {{ folder: string, name?: string, nodeOptions?: string | null }} tracing */
function trace({ folder, name, nodeOptions }) {
  delete process.env[TRACE];
  if (nodeOptions == null) delete process.env.NODE_OPTIONS;
  else process.env.NODE_OPTIONS = nodeOptions;

  // A child stays in the scope of the test file that started it.
  const log = name ? new recorder.Log(folder) : recorder.testLog(folder);
  const test = name ? undefined : path.resolve(process.argv[1]);
  const [clock, began] = [process.hrtime.bigint, process.hrtime.bigint()];
  const tally = test ? watchTests() : undefined;
  noteOptions(log);
  noteEntry(log);
  recorder.coverage.start({});
  recorder.switchTo(log);
  // This comes after every listener of the event.
  recorder.intercept(process, "emit", (call, [event, code]) => {
    if (event !== "exit") return call();
    const result = call();
    const tests = tally?.();
    const failed = Boolean(code || process.exitCode || tests?.failed);
    const ending = { ...tests, failed, seconds: Number(clock() - began) / 1e9 };
    try {
      recorder.finish(log, { name, test, ending });
      recorder.coverage.stop();
    } catch {
      // With no trace, the test stays due.
    }
    return result;
  });
}

const tracing = isMainThread && process.env[TRACE] ? JSON.parse(process.env[TRACE]) : undefined;
if (!tracing) {
  // Vitest's setup file may run in another realm, with modules of its own.
  Object.defineProperty(process, Symbol.for("testwake.recorder"), {
    value: recorder,
    configurable: true,
  });
  // A test's environment is set up before the setup file runs.
  if (process.env.VITEST) recorder.switchTo(recorder.betweenFiles);
} else if (tracing.name || process.env.NODE_TEST_CONTEXT) {
  trace(tracing);
  for (const file of Object.keys(require.cache))
    if (recorder.isOurs(file)) delete require.cache[file];
}
