// Finds the functions that have run, with V8's precise coverage.
//
// A thread has one set of counters, and reading them clears them. So when the runner measures
// coverage itself, this only listens in on its readings.
"use strict";

const { existsSync } = require("node:fs");
const inspector = require("node:inspector");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const { isInstalled, isOurs } = require("./callers.cjs");
const { intercept, note, save } = require("./log.cjs");

/**
 * One compilation of a module.
 * @typedef {object} Script
 * @property {number} id It rises with each script that the thread compiles.
 * @property {string} path
 * @property {number} [length] It is known once the top level has been seen to run.
 * @property {Map<string, [number, number]>} functions
 */

/**
 * Generated code, with the length of what is wrapped around it, and a way to its source map.
 * @typedef {{ code: string, before: number, after: number, map(): string | undefined }} Generated
 */

/**
 * While it counts calls, V8 keeps the realms of finished test files. Starting anew frees them but
 * is costly, so it waits until the heap has grown by this much.
 */
const RETAINED_BYTES = 400e6;

const INLINE_MAP = "\n//# sourceMappingURL=data:";

const heapUsed = () => require("node:v8").getHeapStatistics().used_heap_size;

/** @type {Map<string, Script>} */
const scripts = new Map();
/** @type {inspector.Session | undefined} */
let session;
let listening = false;
let heard = false;
let heapAtStart = 0;

const { post } = inspector.Session.prototype;

/**
 * @param {inspector.Session} to
 * @param {string} method
 * @param {object} [parameters]
 * @returns {any} A session in its own thread answers at once.
 */
function ask(to, method, parameters) {
  let answer;
  /** @type {(error: Error | null, value: unknown) => void} */
  const receive = (error, value) => {
    answer = error ?? value;
  };
  Reflect.apply(post, to, [method, parameters, receive]);
  return answer;
}

/** @param {string} url */
function fileOf(url) {
  // Most need no parsing, and there are hundreds for each test file.
  const plain = path.sep === "/" ? /^file:\/\/(\/[^%#]*)$/.exec(url)?.[1] : undefined;
  const file = plain ?? (url.startsWith("file:") ? fileURLToPath(url) : url);
  return path.isAbsolute(file) && !isOurs(file) ? file.replace(/\?.*/, "") : undefined;
}

/** @param {inspector.Profiler.ScriptCoverage[]} result */
function absorb(result) {
  heard = true;
  for (const { scriptId, url, functions } of result) {
    const file = scripts.get(scriptId)?.path ?? fileOf(url);
    if (!file) continue;
    /** @type {Script} */
    const script = scripts.get(scriptId) ?? { id: +scriptId, path: file, functions: new Map() };
    scripts.set(scriptId, script);
    if (isInstalled(file)) continue;
    for (const { functionName, ranges } of functions) {
      const { startOffset: start, endOffset: end, count } = ranges[0];
      if (count === 0) continue;
      if (start === 0 && functionName === "") script.length = Math.max(end, script.length ?? 0);
      else script.functions.set(`${start} ${end}`, [start, end]);
    }
  }
}

function listen() {
  if (listening) return;
  listening = true;
  /** The sessions whose end also ends precise coverage, as it does for any that profiles. */
  const profiling = new WeakSet();
  const giveUp = () => {
    if (!session) return;
    // A test takes the counters from us.
    note((log) => log.used.escaped.add("code"));
    read();
    stop();
  };
  /** @type {(method: any, from: object) => void} */
  const watch = (method, from) => {
    if (method === "Profiler.enable") profiling.add(from);
    if (/^Profiler\.((start|stop)PreciseCoverage|disable)$/.test(method)) giveUp();
  };
  intercept(inspector.Session.prototype, "disconnect", (call, _, from) => {
    if (profiling.delete(from)) giveUp();
    return call();
  });
  /** @type {(method: unknown, value: any) => any} */
  const overhear = (method, value) => {
    if (method === "Profiler.takePreciseCoverage" && value?.result) absorb(value.result);
    return value;
  };
  intercept(inspector.Session.prototype, "post", (call, args, from) => {
    watch(args[0], from);
    const done = args.at(-1);
    if (typeof done !== "function") return call();
    /** @type {(error: unknown, value: unknown) => void} */
    const relay = (error, value) => done(error, overhear(args[0], value));
    return call([...args.slice(0, -1), relay]);
  });
  intercept(
    require("node:inspector/promises").Session.prototype,
    "post",
    (call, [method], from) => {
      watch(method, from);
      return call().then((/** @type {unknown} */ value) => overhear(method, value));
    },
  );
}

function read() {
  if (session) absorb(ask(session, "Profiler.takePreciseCoverage").result);
}

function stop() {
  session?.disconnect();
  session = undefined;
}

/** Frees the realms of finished test files. A new session would hold on to any that are left. */
function release() {
  if (session) ask(session, "Profiler.stopPreciseCoverage");
  stop();
  if (globalThis.gc) return globalThis.gc();
  const v8 = require("node:v8");
  v8.setFlagsFromString("--expose-gc");
  const collect = require("node:vm").runInNewContext("gc");
  v8.setFlagsFromString("--no-expose-gc");
  collect();
}

/**
 * @param {object} how
 * @param {boolean} [how.borrowed] The runner measures coverage with V8.
 * @param {boolean} [how.counting] Scripts run on after a reading. V8 must then count calls, which
 *   keeps it from optimising. Otherwise it reports a function only once, and after a reading it
 *   loses sight of those that it compiled ahead of their first call.
 * @param {boolean} [how.afresh] Forget what has run so far.
 */
function start({ borrowed = false, counting = false, afresh = false }) {
  listen();
  heard = false;
  if (counting && afresh && session && heapUsed() > heapAtStart + RETAINED_BYTES) release();
  // Node's own coverage reads the counters out of our sight.
  if (!borrowed && !process.env.NODE_V8_COVERAGE && !session) {
    session = new inspector.Session();
    session.connect();
    heapAtStart = counting ? heapUsed() : 0;
    ask(session, "Profiler.enable");
    ask(session, "Profiler.startPreciseCoverage", { callCount: counting, detailed: false });
  }
  if (afresh) scripts.clear();
}

/** The scripts that have run. With no reading of the counters, none has a `length`. */
function take() {
  read();
  if (heard) return [...scripts.values()];
  /** @type {Script[]} */
  const parsed = [];
  const lister = new inspector.Session();
  lister.connect();
  lister.on("Debugger.scriptParsed", ({ params }) => {
    const file = fileOf(params.url);
    if (file) parsed.push({ id: +params.scriptId, path: file, functions: new Map() });
  });
  ask(lister, "Debugger.enable");
  lister.disconnect();
  return parsed;
}

/**
 * Stores how generated code relates to its source, once in a run.
 * @param {string} folder
 * @param {string} identity Text that differs whenever the layout does.
 * @param {() => { lines: number[], map: string | undefined }} describe
 * @returns {string | undefined} Its name, if there is a source map.
 */
function saveLayout(folder, identity, describe) {
  const name = `layout-${require("node:crypto").createHash("sha1").update(identity).digest("hex")}`;
  if (existsSync(path.join(folder, name))) return name;
  const layout = describe();
  if (layout.map === undefined) return undefined;
  save(folder, name, layout);
  return name;
}

/**
 * A script as a trace holds it; nothing if its functions cannot be told apart.
 * @param {string} folder
 * @param {Script} script
 * @param {Generated[]} candidates What the runner has generated from its file.
 */
function describe(folder, { path: file, length, functions: found }, candidates) {
  if (length === undefined) return undefined;
  const functions = [...found.values()];
  const generated = candidates.find((it) => it.before + it.code.length + it.after === length);
  if (generated) {
    const { code, before } = generated;
    const inner = functions.filter(([start]) => start >= before);
    const lines = () => code.split("\n").map((line) => line.length);
    // An inline source map follows from the rest, and is most of the text.
    const mapAt = code.indexOf(INLINE_MAP);
    const isLast = mapAt >= 0 && !code.slice(mapAt + 1, -1).includes("\n");
    const identity = `${file} ${length} ${isLast ? code.slice(0, mapAt) : code}`;
    const layout =
      inner.length === 0
        ? undefined
        : saveLayout(folder, identity, () => ({ lines: lines(), map: generated.map() }));
    const shifted = inner.map((range) => range.map((offset) => offset - before));
    return { path: file, length: code.length, layout: layout ?? null, functions: shifted };
  }
  // A loader such as tsx leaves its source maps with Node.
  const mayHaveMaps = process.sourceMapsEnabled !== false || process.env.NODE_V8_COVERAGE;
  const known = mayHaveMaps ? require("node:module").findSourceMap(file) : undefined;
  const lines = /** @type {number[] | undefined} */ (/** @type {any} */ (known)?.lineLengths);
  if (known && lines) {
    const layout = saveLayout(folder, `${file} ${length}`, () => {
      const fits = lines.reduce((sum, it) => sum + it + 1, -1) === length;
      return { lines, map: fits ? JSON.stringify(known.payload) : undefined };
    });
    if (layout) return { path: file, length, layout, functions };
  }
  return { path: file, length, layout: null, functions };
}

/** Whether the counters are ours to read at any time. */
const isOwned = () => session !== undefined;

module.exports = { describe, isOwned, start, stop, take };
