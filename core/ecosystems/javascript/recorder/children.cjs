// Traces the Node processes that a test starts, and leaves any other program to the watcher.
//
// A child gets the recorder through two variables, which it sets back before its own code runs.
"use strict";

const children = require("node:child_process");
const fs = require("node:fs");
const nodeModule = require("node:module");
const path = require("node:path");
const threads = require("node:worker_threads");

const { caller, counts } = require("./callers.cjs");
const { absolute } = require("./files.cjs");
const { intercept, note, uniqueName } = require("./log.cjs");
const { startingProgram } = require("./scopes.cjs");
const { cloning } = require("./variables.cjs");

/** @typedef {import("./log.cjs").Log} Log */
/** @typedef {Record<string, string | undefined>} Variables */

const TRACE = "TESTWAKE_TRACE";
const FOREIGN = Symbol("a program that no recorder follows");
const PRELOAD = path.join(__dirname, "preload.cjs");

/** Programs that read no file but those that their arguments name. */
const FILTERS = new Set("cat echo false head sleep sort tail true uname wc".split(" "));

/**
 * The words of a shell command, if it is nothing but one program and its arguments.
 * @param {string} command
 */
function plainWords(command) {
  const words = command.match(/(?:"[^"$`\\]*"|'[^']*'|[\w./:=@,+%-])+|[^ \t]/g) ?? [];
  if (words.some((word) => /^[^\w./:@,+%-]$/.test(word))) return undefined;
  return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/**
 * @param {string} program
 * @param {string} folder
 * @param {Variables} env
 */
function isNode(program, folder, env) {
  if (program === process.execPath || /^node(js)?(\.exe)?$/.test(path.basename(program))) {
    return true;
  }
  const places = program.includes("/") ? [""] : (env.PATH ?? "").split(path.delimiter);
  const file = places.map((it) => path.resolve(folder, it, program)).find(fs.existsSync);
  if (!file || !fs.statSync(file).isFile()) return false;
  const [start, descriptor] = [Buffer.alloc(200), fs.openSync(file, "r")];
  fs.readSync(descriptor, start);
  fs.closeSync(descriptor);
  return /^#!.*\bnode\b/.test(start.toString());
}

/**
 * Notes a program that is about to start.
 * @param {Log} log
 * @param {string[] | undefined} words Its command line, if that is known.
 * @param {unknown} cwd
 * @param {Variables} env
 * @returns {Variables | typeof FOREIGN | undefined} What to add to its environment.
 */
function prepare(log, words, cwd, env) {
  if (!counts(log)) return undefined;
  const folder = absolute(cwd) ?? process.cwd();
  const [program = "", ...args] = words ?? [];
  // Vite's own compiler gets all that it reads from the process that started it.
  if (log.settingUp && args[0]?.startsWith("--service=") && caller() !== "project")
    return undefined;
  // A process with limited permissions could not load the recorder.
  const isLimited = /--(experimental-)?permission/.test(`${args} ${env.NODE_OPTIONS}`);
  if (program && log.folder && !isLimited && isNode(program, folder, env)) {
    const [name, nodeOptions] = [uniqueName("child"), env.NODE_OPTIONS];
    log.used.children.add(name);
    return {
      [TRACE]: JSON.stringify({ folder: log.folder, name, nodeOptions }),
      NODE_OPTIONS: `--require ${JSON.stringify(PRELOAD)} ${nodeOptions ?? ""}`,
    };
  }
  if (!FILTERS.has(program)) {
    log.startsPrograms = true;
    return FOREIGN;
  }
  for (const it of args) log.used.read.add(path.resolve(folder, it));
  return undefined;
}

/**
 * All that start a program and do not wait for it come through here.
 * @param {Log} log
 * @param {{ file: string, args?: string[], cwd?: unknown, envPairs?: string[] }} options
 */
function prepareSpawn(log, options) {
  const pairs = (options.envPairs ?? []).map((pair) => pair.split(/=(.*)/s, 2));
  const [env, args] = [Object.fromEntries(pairs), options.args?.slice(1) ?? []];
  const isShell = /(^|\/)(ba|da|z)?sh$/.test(options.file) && args[0] === "-c";
  const words = isShell ? plainWords(args[1] ?? "") : [options.file, ...args];
  const added = prepare(log, words, options.cwd, env);
  if (added === FOREIGN) return FOREIGN;
  const envPairs = Object.entries({ ...env, ...added }).map((pair) => pair.join("="));
  return added && [{ ...options, envPairs }];
}

/**
 * @param {Log} log
 * @param {any[]} given A program, perhaps its arguments, and perhaps options.
 * @param {boolean} inShell
 */
function prepareSync(log, given, inShell) {
  const hasList = !inShell && (Array.isArray(given[1]) || (given[1] == null && given.length > 2));
  const start = given.slice(0, hasList ? 2 : 1);
  const options = given[start.length] ?? {};
  // Node has its own errors for these.
  if (typeof given[0] !== "string" || typeof options !== "object") return undefined;
  const words = [given[0], ...(start[1] ?? [])].map(String);
  /** @type {Variables} */
  const env = {};
  for (const name in options.env || process.env) env[name] = (options.env || process.env)[name];
  const command = inShell || options.shell ? plainWords(words.join(" ")) : words;
  const added = prepare(log, command, options.cwd, env);
  if (added === FOREIGN) return FOREIGN;
  return added && [...start, { ...options, env: { ...env, ...added } }];
}

/**
 * Module hooks run in a thread of their own.
 * @param {Log} log
 * @param {any[]} args
 */
function noteHooks(log, [specifier, parent]) {
  const name = String(specifier);
  if (/^(\.|\/|file:)/.test(name)) {
    log.used.programs.add(absolute(new URL(name, parent?.parentURL ?? parent)) ?? name);
  } else if (!name.startsWith("data:")) {
    log.used.packages.add(name.split("/", name.startsWith("@") ? 2 : 1).join("/"));
  }
}

/**
 * @param {(args?: any[]) => unknown} call
 * @param {(log: Log) => any[] | typeof FOREIGN | undefined} prepareArguments
 */
function launch(call, prepareArguments) {
  const prepared = note(prepareArguments);
  return prepared === FOREIGN ? startingProgram(call) : call(prepared);
}

function watchChildren() {
  intercept(children.ChildProcess.prototype, "spawn", (call, [options]) =>
    launch(call, (log) => prepareSpawn(log, options)),
  );
  for (const name of ["spawnSync", "execFileSync", "execSync"]) {
    intercept(children, name, (call, args) =>
      launch(call, (log) => prepareSync(log, args, name === "execSync")),
    );
  }
  intercept(nodeModule, "register", (call, args) => {
    note((log) => noteHooks(log, args));
    return call();
  });
  intercept(threads.Worker.prototype, "postMessage", cloning);
  intercept(threads.MessagePort.prototype, "postMessage", cloning);
  // A thread is usually ended from outside, so it could not leave a trace.
  /** @type {{ Worker: unknown }} */ (threads).Worker = new Proxy(threads.Worker, {
    construct(target, args, newTarget) {
      note((log) => counts(log) && log.used.escaped.add("children"));
      return cloning((given) => Reflect.construct(target, given, newTarget), args);
    },
  });
}

module.exports = { PRELOAD, TRACE, watchChildren };
