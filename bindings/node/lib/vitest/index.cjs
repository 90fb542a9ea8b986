"use strict";

const { readdirSync, realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const { readOptions } = require("../options.cjs");

/** @typedef {Record<string, any>} Loose */

/** @type {WeakSet<object>} */
const hooked = new WeakSet();

/** @type {typeof import("./attach.cjs").attach} */
const attach = (vitest, options) => require("./attach.cjs").attach(vitest, options);

/**
 * Vitest calls `configureVitest` on the plugins of its projects, and a root that lists projects is
 * none itself. It offers that root no other way to its instance, so this goes through its class.
 * @param {string} root
 */
async function hookRoot(root) {
  const from = process.argv[1]?.includes("vitest")
    ? process.argv[1]
    : path.join(root, "package.json");
  const manifest = createRequire(realpathSync(path.dirname(from)) + path.sep).resolve(
    "vitest/package.json",
  );
  const chunks = path.join(path.dirname(manifest), "dist/chunks");
  const chunk = readdirSync(chunks).find((name) => name.startsWith("cli-api."));
  const exported = await import(pathToFileURL(path.join(chunks, chunk ?? "")).href);
  const { prototype } = Object.values(exported).find(
    (it) => it?.prototype?.rerunTestSpecifications,
  );
  if (hooked.has(prototype)) return;
  hooked.add(prototype);
  for (const name of ["start", "collect", "standalone", "getRelevantTestSpecifications"]) {
    require("../recorder.cjs").intercept(prototype, name, (call, _, vitest) => {
      const plugin = vitest.vite.config.plugins.find(
        (/** @type {Loose} */ it) => it.name === "testwake",
      );
      plugin?.configureVitest({ vitest });
      return call();
    });
  }
}

/** @param {import("../options.cjs").Options} [given] */
function testwake(given) {
  const options = readOptions(given);
  return {
    name: "testwake",
    /** @param {Loose} config */
    async config(config) {
      if (!options.enabled || !process.env.VITEST || !config.test?.projects) return;
      await hookRoot(path.resolve(config.root ?? ".")).catch((error) => {
        const { EVERYTHING_RUNS, say } = require("../session.cjs");
        say([`warning: ${EVERYTHING_RUNS}; add the plugin to a project: ${error.message}`]);
      });
    },
    /** @param {{ vitest: Loose }} context */
    configureVitest({ vitest }) {
      if (options.enabled) attach(vitest, options);
    },
  };
}

module.exports = { testwake };
