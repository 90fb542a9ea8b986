// Notes the environment variables that are read.
"use strict";

const { callSites, caller } = require("./callers.cjs");
const { intercept, note } = require("./log.cjs");

const later = queueMicrotask;

/**
 * Each proxy's variables.
 * @type {WeakMap<object, object>}
 */
const behind = new WeakMap();

/**
 * @param {{ env: NodeJS.ProcessEnv }} owner A `process`.
 * @param {any} realm Its global object.
 */
function watchVariables(owner, realm) {
  if (behind.has(owner.env)) return;
  /**
   * After a listing, the names that a copy has yet to read. The listing stands for those reads.
   * @type {Set<string | symbol>}
   */
  let copying = new Set();
  /** @param {string | symbol} name */
  const see = (name) =>
    note(({ used, selective }) => {
      if (typeof name !== "string" || used.variables.has(name)) return;
      if (!name.startsWith("TESTWAKE_") && (!selective || caller() === "project")) {
        used.variables.add(name);
      }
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
      if (!copying.has(name)) see(name);
      return Reflect.getOwnPropertyDescriptor(target, name);
    },
    set: (target, name, value) => Reflect.set(target, name, value),
    ownKeys(target) {
      const names = Reflect.ownKeys(target);
      // Node's copy is for a child, whose own trace says what it reads.
      if (note(() => callSites()[0]?.getFileName() !== "node:child_process")) see("*");
      copying = new Set(names);
      later(() => copying.clear());
      return names;
    },
  });
  behind.set(owner.env, variables);
  // A proxy cannot be cloned.
  intercept(realm, "structuredClone", (call, args) =>
    behind.has(args[0]) ? call([{ ...args[0] }, ...args.slice(1)]) : call(),
  );
}

module.exports = { watchVariables };
