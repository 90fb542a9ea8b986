"use strict";

const { readdirSync, realpathSync } = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const { readOptions } = require("../options.cjs");
const { isSupported } = require("../versions.cjs");

/** @typedef {Record<string, any>} Loose */

/** @type {Promise<void> | undefined} */
let hooking;

/** @type {typeof import("./attach.cjs").attach} */
const attach = (vitest, options) => require("./attach.cjs").attach(vitest, options);

/**
 * The `package.json` of the Vitest that is running.
 * @param {string} root
 */
function manifestOf(root) {
  const from = process.argv[1]?.includes("vitest")
    ? realpathSync(process.argv[1])
    : path.join(root, "package.json");
  return createRequire(from).resolve("vitest/package.json");
}

/**
 * Vitest calls `configureVitest` on the plugins of its projects, and a root that lists projects is
 * none itself. It offers that root no other way to its instance, so this goes through its class.
 * @param {() => string} findManifest
 */
async function hookRoot(findManifest) {
  const chunks = path.join(path.dirname(findManifest()), "dist/chunks");
  const chunk = readdirSync(chunks).find((name) => name.startsWith("cli-api."));
  const exported = await import(pathToFileURL(path.join(chunks, chunk ?? "")).href);
  const { prototype } = Object.values(exported).find(
    (it) => it?.prototype?.rerunTestSpecifications,
  );
  for (const name of ["start", "collect", "init", "standalone", "getRelevantTestSpecifications"]) {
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
      if (!options.enabled || !process.env.VITEST) return;
      const findManifest = () => manifestOf(path.resolve(config.root ?? "."));
      options.enabled = isSupported("vitest", findManifest);
      if (!options.enabled || !(config.test?.projects ?? config.test?.workspace)) return;
      // A project that extends the root has this plugin too.
      await (hooking ??= hookRoot(findManifest).catch((error) => {
        const { EVERYTHING_RUNS, say } = require("../session.cjs");
        say([`warning: ${EVERYTHING_RUNS}; add the plugin to a project: ${error.message}`]);
      }));
    },
    /** @param {{ vitest: Loose }} context */
    configureVitest({ vitest }) {
      if (options.enabled) attach(vitest, options);
    },
  };
}

module.exports = { testwake };
