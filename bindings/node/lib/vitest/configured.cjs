// What Vitest's configuration says, in the terms of the core.
"use strict";

const { readdirSync } = require("node:fs");
const path = require("node:path");

const { PRELOAD } = require("../recorder.cjs");
const { counted } = require("../session.cjs");

/** @typedef {Record<string, any>} Loose */

const SETUP = path.join(__dirname, "setup.mjs").replaceAll(path.sep, "/");
const REQUIRE = `--require=${PRELOAD}`;

/** The options that choose tests or shape output, or that differ from run to run. */
const HARMLESS = `api attachmentsDir bail c cache changed clearScreen color config coverage dir
  exclude expandSnapshotDiff fileParallelism filesOnly forceRerunTriggers fsModuleCache
  fsModuleCachePath hideSkippedTests include includeSource includeTaskLocation inspect inspectBrk
  inspector json lastFailed logHeapUsage maxWorkers mergeReportsLabel minWorkers open outputFile p
  printConsoleTrace project r related reporter reporters retry run shard silent sinceLastRun
  slowTestThreshold standalone staticParse staticParseConcurrency t tagsFilter testNamePattern u ui
  uiBase uiOptions update vmMemoryLimit w watch watchTriggerPatterns`;
/** What Vitest keeps of how it came by its options. */
const SOURCES = `cliOptions cliExclude providedOptions projects resolvedProjects viteOverrides
  _apiRequested _browserContribution _cliFilters _rawTestConfig`;
/** The options of which only a part counts. */
const PARTS = "browser execArgv poolOptions sequence setupFiles snapshotOptions";
const UNCOUNTED = new Set(`${HARMLESS} ${SOURCES} ${PARTS}`.split(/\s+/));

const HARMLESS_IN_SEQUENCE = new Set(["groupOrder", "seed", "sequencer", "setupFiles"]);
const HARMLESS_IN_POOL = new Set(["maxForks", "maxThreads", "minForks", "minThreads"]);

/** @param {Loose} project */
function addRecorder({ config }) {
  if (config.browser?.enabled || config.setupFiles.includes(SETUP)) return;
  config.setupFiles = [SETUP, ...config.setupFiles];
  config.execArgv = [...(config.execArgv ?? []), REQUIRE];
  // In parallel, another setup file could start before the recorder has.
  config.sequence.setupFiles = "list";
}

/**
 * Vitest 3 takes the options of its workers from the root, for each pool apart.
 * @param {Loose} vitest
 */
function addRecorderToPools({ config, version }) {
  if (!version.startsWith("3.")) return;
  config.poolOptions ??= {};
  for (const pool of ["forks", "threads", "vmForks", "vmThreads"]) {
    const own = config.poolOptions[pool];
    config.poolOptions[pool] = { ...own, execArgv: [...(own?.execArgv ?? []), REQUIRE] };
  }
}

/**
 * The options of Vitest 3's pools, without ours and without the numbers of workers.
 * @param {Record<string, Loose | undefined>} [pools]
 */
function poolFacts(pools = {}) {
  return Object.entries(pools).map(([name, { execArgv = [], ...own } = {}]) => [
    name,
    counted(own, HARMLESS_IN_POOL),
    execArgv.filter((/** @type {string} */ it) => it !== REQUIRE),
  ]);
}

/** @param {Loose} vitest */
function factsOf(vitest) {
  const ofProject = (/** @type {Loose} */ { config, vite }) => [
    counted(config, UNCOUNTED),
    counted(config.sequence, HARMLESS_IN_SEQUENCE),
    [...config.setupFiles, ...(config.execArgv ?? [])].filter(
      (it) => it !== SETUP && it !== REQUIRE,
    ),
    ...poolFacts(config.poolOptions),
    config.browser?.enabled,
    [vite.config.configFile, vite.config.define, vite.config.resolve.alias],
  ];
  // An obsolete snapshot fails its file where none may be written.
  const strict = vitest.config.snapshotOptions.updateSnapshot === "none";
  // Unless it is given, Vitest draws a new seed for each run.
  const isSeeded = process.argv.some((flag) => /^--sequence\.seed(=|$)/.test(flag));
  return [strict, isSeeded && vitest.config.sequence.seed, withRoot(vitest).map(ofProject)];
}

/** @param {{ find: string | RegExp, replacement: string }} alias */
function aliasOf({ find, replacement }) {
  return typeof find === "string"
    ? { prefix: { find, replacement } }
    : { pattern: { source: find.source, flags: find.flags, replacement } };
}

/** @param {Loose[]} projects */
function settingsOf(projects) {
  const resolutions = projects.flatMap(({ config, vite }) =>
    (config.environment === "node" ? ["ssr"] : ["ssr", "client"]).map((name) => {
      const { conditions, extensions, mainFields } = (
        vite.config.environments?.[name] ?? vite.config
      ).resolve;
      return {
        aliases: vite.config.resolve.alias
          .filter((/** @type {Loose} */ it) => typeof it.replacement === "string")
          .map(aliasOf),
        conditions: conditions.map((/** @type {string} */ it) => it.replace("|production", "")),
        extensions,
        mainFields,
      };
    }),
  );
  const typeTests = projects.some((it) => it.config.typecheck?.enabled);
  // Any test file may ask for an environment whose modules are made as for a browser.
  return { resolutions, typeTests, resolvesEarly: true };
}

/**
 * A root that lists projects gets one of its own only after their plugins have been configured.
 * @param {Loose} vitest
 */
const withRoot = (vitest) => [...new Set([vitest._ensureRootProject(), ...vitest.projects])];

/** @param {Loose} vitest */
const globalSetups = (vitest) => withRoot(vitest).flatMap((it) => it.config.globalSetup ?? []);

/**
 * The files that Vite has run to configure itself.
 * @param {Loose} vitest
 * @returns {string[]}
 */
function configurationsOf(vitest) {
  return withRoot(vitest).flatMap(({ vite: { config } }) => {
    const postcss = readdirSync(config.root).filter((name) => name.startsWith("postcss.config."));
    return [config.configFile, ...config.configFileDependencies, ...postcss]
      .filter((file) => typeof file === "string")
      .map((file) => path.resolve(config.root, file));
  });
}

/**
 * The folders that Vitest keeps for itself.
 * @param {Loose} vitest
 * @returns {string[]}
 */
function cachesOf(vitest) {
  const folders = withRoot(vitest).flatMap(({ config, vite }) => [
    vite.config.cacheDir,
    config.fsModuleCachePath ?? config.experimental?.fsModuleCachePath,
  ]);
  return [vitest.config.coverage.reportsDirectory, ...folders]
    .filter(Boolean)
    .map((folder) => path.resolve(vitest.config.root, folder));
}

/**
 * The files that configure Vitest, and those that it runs before any test file's recording starts.
 * @param {Loose} vitest
 */
function toolsOf(vitest) {
  const files = withRoot(vitest).flatMap(({ config, runner, vite }) => [
    vite.config.configFile,
    ...vite.config.configFileDependencies,
    ...[config.globalSetup, config.snapshotSerializers].flat(),
    config.runner,
    config.diff,
    config.snapshotEnvironment,
    ...(vite.environments?.__vitest__?.moduleGraph.fileToModulesMap.keys() ?? []),
    // Vitest 3 runs global setup with vite-node.
    ...(runner?.moduleCache?.keys() ?? []),
  ]);
  return [...files, ...Object.keys(require.cache)].filter(
    (it) => typeof it === "string" && path.isAbsolute(it),
  );
}

/**
 * The files that Vite takes variables from, present or not.
 * @param {Loose} vitest
 */
function variableFiles(vitest) {
  return withRoot(vitest).flatMap(({ vite: { config } }) => {
    const names = [".env", `.env.${config.mode}`].flatMap((name) => [name, `${name}.local`]);
    return config.envDir === false ? [] : names.map((name) => path.resolve(config.envDir, name));
  });
}

module.exports = {
  addRecorder,
  addRecorderToPools,
  cachesOf,
  configurationsOf,
  factsOf,
  globalSetups,
  settingsOf,
  toolsOf,
  variableFiles,
  withRoot,
};
