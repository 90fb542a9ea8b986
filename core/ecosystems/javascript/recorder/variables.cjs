// Notes the environment variables that are read.
"use strict";

const { isProxy } = require("node:util").types;

const { callSites, counts } = require("./callers.cjs");
const { intercept, note } = require("./log.cjs");

const later = queueMicrotask;

/** How deep `process.env` is looked for in what is cloned. */
const CLONED_DEPTH = 4;

/** Node copies the variables for a child, and Jest for a sandbox, and the reads there are traced. */
const COPIER = /^node:child_process$|[\\/]node_modules[\\/]jest-util[\\/]/;

/** Most projects load this package, which lists all variables to find its own few. */
const DEBUG = /[\\/]node_modules[\\/]debug[\\/]src[\\/]node\.js$/;

/**
 * Each proxy's variables.
 * @type {WeakMap<object, object>}
 */
const behind = new WeakMap();

/**
 * `value`, with the variables themselves in place of each proxy, which cannot be cloned.
 * @template T
 * @param {T} value
 * @returns {T} The same value if it holds none.
 */
function withPlainVariables(value, depth = 0) {
  if (typeof value !== "object" || value === null || depth > CLONED_DEPTH) return value;
  const variables = behind.get(value);
  if (variables) {
    // Listing them notes that all are read.
    Reflect.ownKeys(value);
    return /** @type {T} */ (variables);
  }
  if (isProxy(value) || !/^\[object (Object|Array)]$/.test({}.toString.call(value))) return value;
  const changed = Object.entries(Object.getOwnPropertyDescriptors(value)).flatMap(([name, it]) => {
    const plain = withPlainVariables(it.value, depth + 1);
    return Object.is(plain, it.value) ? [] : [[name, plain]];
  });
  if (changed.length === 0) return value;
  return Object.assign(Array.isArray(value) ? [] : {}, value, Object.fromEntries(changed));
}

/**
 * Calls a function that clones its arguments, so that it takes `process.env` as it usually does.
 * @param {(args: any[]) => any} call
 * @param {any[]} args
 */
function cloning(call, args) {
  try {
    return call(args);
  } catch (error) {
    const isRefused = /** @type {Error | undefined} */ (error)?.name === "DataCloneError";
    const plain = isRefused ? withPlainVariables(args) : args;
    if (plain === args) throw error;
    return call(plain);
  }
}

/**
 * @param {{ env: NodeJS.ProcessEnv }} owner A `process`.
 * @param {any} realm Its global object.
 */
function watchVariables(owner, realm) {
  if (behind.has(owner.env)) return;
  /**
   * After a listing, the names that it has yet to inspect, and those whose next read it stands for.
   * @type {Set<string | symbol>[]}
   */
  let [listing, copying] = [new Set(), new Set()];
  /**
   * @param {string | symbol} name
   * @returns Whether the log now has it.
   */
  const see = (name) =>
    note((log) => {
      if (typeof name !== "string" || name.startsWith("TESTWAKE_")) return false;
      if (log.used.variables.has(name)) return true;
      return (!log.selective || counts(log)) && Boolean(log.used.variables.add(name));
    });
  const variables = owner.env;
  owner.env = new Proxy(variables, {
    get(target, name) {
      if (!copying.delete(name)) see(name);
      return Reflect.get(target, name);
    },
    has(target, name) {
      if (!copying.has(name)) see(name);
      return Reflect.has(target, name);
    },
    getOwnPropertyDescriptor(target, name) {
      if (!listing.delete(name) && !copying.has(name)) see(name);
      return Reflect.getOwnPropertyDescriptor(target, name);
    },
    set: (target, name, value) => Reflect.set(target, name, value),
    ownKeys(target) {
      const names = Reflect.ownKeys(target);
      const lister = note(() => callSites()[0]?.getFileName()) ?? "";
      if (DEBUG.test(lister)) see("DEBUG_*");
      const isCopy = COPIER.test(lister) || (!DEBUG.test(lister) && see("*"));
      [listing, copying] = [new Set(names), new Set(isCopy ? names : [])];
      later(() => [listing, copying].forEach((it) => it.clear()));
      return names;
    },
  });
  behind.set(owner.env, variables);
  intercept(realm, "structuredClone", cloning);
}

module.exports = { cloning, watchVariables };
