// The options of every plugin, and the request that they stand for.
"use strict";

const path = require("node:path");

const { TestwakeError } = require("./error.cjs");

/** @typedef {import("./index.d.cts").PluginOptions} Options */

/**
 * Each option's type, or its values. `TESTWAKE_` and its name is the variable that overrides it.
 * @type {Record<keyof Options, "string" | "boolean" | string[]>}
 */
const OPTIONS = {
  base: "string",
  ordering: ["deterministic", "duration", "predictive"],
  why: "boolean",
  all: "boolean",
  audit: "boolean",
  shard: "string",
  shardPlan: "string",
  manifest: "string",
  suite: "string",
  enabled: "boolean",
};

/** @type {Record<string, boolean>} */
const SWITCHES = { 1: true, true: true, 0: false, false: false };

/**
 * @param {Options} [given]
 * @returns {Options}
 */
function readOptions(given = {}) {
  const unknown = Object.keys(given).find((name) => !(name in OPTIONS));
  if (unknown) {
    const known = Object.keys(OPTIONS).join(", ");
    throw new TestwakeError("usage", `testwake has no option \`${unknown}\`; it has ${known}`);
  }
  /** @type {Record<string, unknown>} */
  const options = { ...given };
  for (const [name, kind] of Object.entries(OPTIONS)) {
    const variable = `TESTWAKE_${name.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
    const text = process.env[variable];
    const value = !text ? options[name] : kind === "boolean" ? (SWITCHES[text] ?? text) : text;
    if (value === undefined) continue;
    if (Array.isArray(kind) ? !kind.includes(String(value)) : typeof value !== kind) {
      const valid = Array.isArray(kind) ? `one of ${kind.join(", ")}` : `a ${kind}`;
      const place = text ? variable : `testwake's option \`${name}\``;
      throw new TestwakeError("usage", `${place} must be ${valid}, not ${JSON.stringify(value)}`);
    }
    options[name] = value;
  }
  const [, index = 0, count = 0] =
    /^(\d+)\/(\d+)$/.exec(String(options.shard ?? "1/1"))?.map(Number) ?? [];
  if (index < 1 || index > count || (options.shard && options.audit)) {
    throw new TestwakeError(
      "usage",
      "testwake's `shard` is I/N, with I from 1 to N, and an audit takes none",
    );
  }
  // `testwake run` needs its results, and has a request of its own.
  if ("TESTWAKE_REQUEST" in process.env) return { ...options, enabled: true };
  const enabled = options.enabled !== false;
  if (enabled && options.shardPlan && !options.shard) {
    throw new TestwakeError("usage", "testwake's `shardPlan` needs a `shard`");
  }
  return { ...options, enabled };
}

/**
 * The options as the core's `PluginOptions`.
 * @param {Options} options
 */
function requestOf({ all, audit, base, manifest, ordering, shard, shardPlan, suite, why }) {
  const absolute = (/** @type {string | undefined} */ file) =>
    file ? path.resolve(file) : undefined;
  const files = { shard_plan: absolute(shardPlan), manifest: absolute(manifest) };
  const select = { base: base || undefined, ordering, shard, suite: suite || undefined, ...files };
  return { select, all, audit, why };
}

module.exports = { readOptions, requestOf };
