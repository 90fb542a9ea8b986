// What Jest's configuration says, in the terms of the core.
"use strict";

const { readdirSync, statSync } = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");

const { counted } = require("../session.cjs");

/** @typedef {Record<string, any>} Config */

/**
 * What `withTestwake` was given. It is empty if `testwake run` brought the sequencer in.
 * @type {{ options?: import("../options.cjs").Options, own?: Config }}
 */
const configured = {};

/**
 * The options, global or a project's, that choose tests or shape output, or that differ from machine
 * to machine. A file whose snapshot was written runs again, so those for snapshots are among them.
 */
const HARMLESS = new Set(
  `bail cache cacheDirectory changedFilesWithAncestor changedSince ci collectCoverage
  collectCoverageFrom collectTests coverageDirectory coveragePathIgnorePatterns coverageProvider
  coverageReporters coverageThreshold detectOpenHandles displayName expand filter findRelatedTests
  forceCoverageMatch id json lastCommit listTests logHeapUsage maxWorkers noSCM noStackTrace
  nonFlagArgs notify notifyMode onlyChanged onlyFailures openHandlesTimeout outputFile
  passWithNoTests projects replname reporters runInBand runTestsByPath seed shard showSeed silent
  skipFilter slowTestThreshold testFailureExitCode testLocationInResults testMatch testNamePattern
  testPathIgnorePatterns testPathPattern testPathPatterns testRegex testSequencer updateSnapshot
  useStderr verbose watch watchAll watchPathIgnorePatterns watchPlugins watchman
  workerGracefulExitTimeout workerIdleMemoryLimit`.split(/\s+/),
);

/** The options that name a module. */
const HOOKS =
  "globalSetup globalTeardown resolver snapshotResolver runner testRunner runtime".split(" ");

/**
 * A project's configuration as it was before the recorder was added.
 * @param {Config} config
 * @returns {Config}
 */
function withoutRecorder({ testwake, ...config }) {
  return testwake ? { ...config, runtime: testwake.own } : config;
}

/**
 * @param {Config} given
 * @param {string} cacheKey Jest keys its cache of transforms by the whole configuration.
 * @returns {Config}
 */
function withRecorder(given, cacheKey) {
  if (given.testwake?.cacheKey === cacheKey) return given;
  const config = withoutRecorder(given);
  const runtime = config.runtime ?? jestsOwn("jest-runtime");
  const testwake = { runtime, own: config.runtime, cacheKey };
  return Object.freeze({ ...config, runtime: require.resolve("./runtime.cjs"), testwake });
}

/**
 * One of the packages of the Jest that is running, wherever the package manager has put it.
 * @param {"jest-runtime" | "@jest/core" | "@jest/core/package.json" | "@jest/test-sequencer"} name
 */
function jestsOwn(name) {
  const user =
    name === "@jest/test-sequencer" ? /[\\/]jest-config[\\/]/ : /[\\/]@jest[\\/]core[\\/]/;
  const from = Object.keys(require.cache).find((file) => user.test(file));
  return createRequire(from ?? path.resolve("package.json")).resolve(name);
}

/**
 * The sequencer that Jest would use without testwake.
 * @param {string} rootDir
 */
function ownSequencer(rootDir) {
  const load = createRequire(path.join(rootDir, "package.json"));
  const { testSequencer, preset } = configured.own ?? {};
  const place = (/** @type {string} */ name) => name.replace("<rootDir>", rootDir);
  const ofPreset = () => {
    const isPath = /^[.<]/.test(preset) || path.isAbsolute(preset);
    for (const name of [`${preset}/jest-preset`, ...(isPath ? [preset] : [])]) {
      // Jest has loaded the preset, so one that is not in the cache is no CommonJS.
      const found = tryResolving(load, place(name));
      if (found) return require.cache[found]?.exports.testSequencer;
    }
  };
  const name = testSequencer ?? (preset && ofPreset());
  if (!name) return jestsOwn("@jest/test-sequencer");
  const spellings = [`jest-sequencer-${name}`, path.resolve(rootDir, place(name))];
  return spellings.map((it) => tryResolving(load, it)).find(Boolean) ?? load.resolve(name);
}

/**
 * @param {NodeJS.Require} load
 * @param {string} name
 */
function tryResolving(load, name) {
  try {
    return load.resolve(name);
  } catch {
    return undefined;
  }
}

/**
 * @param {Config} globalConfig
 * @param {Config[]} projects
 */
function factsOf(globalConfig, projects) {
  // Unless it is given, Jest draws a new seed for each run.
  const seed = process.argv.some((flag) => /^--seed(=|$)/.test(flag)) && globalConfig.seed;
  return [seed, ...[globalConfig, ...projects].map((config) => counted(config, HARMLESS))];
}

/**
 * With a platform, Jest tries `a.ios.js` and `a.native.js` before `a.js`.
 * @param {Config} config
 */
function extensionsOf({ haste, moduleFileExtensions }) {
  const platforms = [haste?.defaultPlatform, haste?.platforms?.includes("native") && "native"];
  const prefixes = [...platforms.filter(Boolean).map((it) => `${it}.`), ""];
  return prefixes.flatMap((prefix) =>
    moduleFileExtensions.map((/** @type {string} */ it) => prefix + it),
  );
}

/** @param {Config[]} projects */
function settingsOf(projects) {
  /** @type {[string, string, Config | undefined][]} */
  const transforms = projects.flatMap((it) => it.transform);
  const compilers = transforms.filter(
    ([, name, options]) => /ts-jest|jest-preset-angular/.test(name) && !options?.isolatedModules,
  );
  const resolutions = projects.map((config) => ({
    aliases: config.moduleNameMapper.map((/** @type {[string, string]} */ [source, to]) => ({
      mapper: { source, replacements: [to].flat() },
    })),
    conditions:
      config.testEnvironmentOptions?.customExportConditions ??
      (config.testEnvironment.includes("jsdom") ? ["browser"] : ["node", "node-addons"]),
    extensions: extensionsOf(config),
    modules: [...config.moduleDirectories, ...(config.modulePaths ?? [])].filter(
      (it) => it !== "node_modules",
    ),
    mainFields: ["main"],
  }));
  return {
    resolutions,
    compilesTogether: compilers.length > 0,
    checksTypes: compilers.some(([, , options]) => options?.diagnostics !== false),
    emitsTypes: /[dD]ecoratorMetadata":true|typescript-metadata/.test(JSON.stringify(transforms)),
    strictImports: `${process.execArgv} ${process.env.NODE_OPTIONS}`.includes("vm-modules"),
    usesBabel: transforms.some(([, name]) => name.includes("babel")),
    ownResolver: projects.some((it) => it.resolver),
  };
}

/** @param {string} file */
const isFile = (file) => statSync(file, { throwIfNoEntry: false })?.isFile();

/** The configuration that the command line names, as a path or as JSON. */
function namedConfiguration() {
  const flag = process.argv.findLastIndex((it) => /^(-c|--config)(=|$)/.test(it));
  return flag < 0 ? [] : [process.argv[flag].split(/=(.*)/)[1] ?? process.argv[flag + 1]];
}

/**
 * The files that Jest may have taken its configuration from.
 * @param {Config} globalConfig
 * @param {Config[]} projects
 */
function configurationsOf(globalConfig, projects) {
  const folders = new Set([process.cwd(), ...[globalConfig, ...projects].map((it) => it.rootDir)]);
  const usual = [...folders].flatMap((folder) =>
    readdirSync(folder)
      .filter((name) => name.startsWith("jest.config."))
      .map((name) => path.join(folder, name)),
  );
  return [...namedConfiguration(), ...(globalConfig.projects ?? []), ...usual]
    .filter((file) => typeof file === "string" && !file.startsWith("{"))
    .map((file) => path.resolve(file))
    .filter(isFile);
}

/**
 * The JSON files that a project's transformers are given, such as a tsconfig. One whose folder
 * holds all of the project's tests is left out, since it counts by its place.
 * @param {Config} project
 */
function transformerFiles({ transform, globals, rootDir, roots, cwd }) {
  /** @type {(value: unknown) => unknown[]} */
  const leaves = (value) =>
    Array.isArray(value) || value?.constructor === Object
      ? Object.values(/** @type {object} */ (value)).flatMap(leaves)
      : [value];
  const options = [globals, ...transform.map((/** @type {unknown[]} */ entry) => entry[2])];
  const holds = (/** @type {string} */ folder) =>
    roots.every((/** @type {string} */ root) => (root + path.sep).startsWith(folder + path.sep));
  return ["<rootDir>/tsconfig.json", ...leaves(options)]
    .filter((it) => typeof it === "string")
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) =>
      [rootDir, cwd].map((it) => path.resolve(it, name.replace("<rootDir>", rootDir))),
    )
    .filter((file) => !holds(path.dirname(file)));
}

/**
 * The files that configure Jest, and those that they name for it to run outside the sandbox.
 * @param {Config} globalConfig
 * @param {Config[]} projects
 */
function toolsOf(globalConfig, projects) {
  const hooks = [globalConfig, ...projects].flatMap((it) => [
    ...HOOKS.map((name) => it[name]),
    it.haste?.hasteImplModulePath,
    ...(it.transform ?? []).map((/** @type {string[]} */ entry) => entry[1]),
  ]);
  const files = [...namedConfiguration(), ...hooks].filter((it) => it && !it.startsWith("{"));
  return [...files.map((it) => path.resolve(it)), ...projects.flatMap(transformerFiles)].filter(
    isFile,
  );
}

module.exports = {
  configurationsOf,
  configured,
  factsOf,
  jestsOwn,
  ownSequencer,
  settingsOf,
  toolsOf,
  withRecorder,
  withoutRecorder,
};
