// Selects when Vitest looks for test files, and records around each of its runs.
"use strict";

const {
  EVERYTHING_RUNS,
  PARTIAL_COVERAGE,
  Session,
  attempt,
  attemptSelection,
  noteFailure,
  say,
} = require("../session.cjs");
const configured = require("./configured.cjs");
const { hasFailed, resultsOf } = require("./endings.cjs");
const { Watcher } = require("./watcher.cjs");

/** @typedef {Record<string, any>} Loose */
/** @typedef {import("../options.cjs").Options} Options */

/**
 * The configurations that have the plugin. A restart keeps the instance and makes a new one.
 * @type {WeakSet<object>}
 */
const attached = new WeakSet();

/**
 * Replaces a method of `owner`, in place of any earlier replacement.
 * @param {Loose} owner
 * @param {string} name
 * @param {(original: (...args: any[]) => any, ...args: any[]) => any} around
 */
function wrap(owner, name, around) {
  const original = Object.getPrototypeOf(owner)[name].bind(owner);
  owner[name] = (/** @type {any[]} */ ...args) => around(original, ...args);
}

class Plugin {
  #vitest;
  #options;
  #passWithNoTests;
  #watcher;
  /**
   * The selection that the next run follows, or that this one does.
   * @type {Session | undefined}
   */
  #session;
  /**
   * The part of a run that its shard has kept.
   * @type {Loose[] | undefined}
   */
  #sharded;
  #running = false;
  /**
   * What has failed in this run outside any test.
   * @type {string[]}
   */
  #problems = [];
  #hasClosedWell = false;

  /**
   * @param {Loose} vitest
   * @param {Options} options
   */
  constructor(vitest, options) {
    this.#vitest = vitest;
    this.#options = options;
    this.#passWithNoTests = vitest.config.passWithNoTests;
    wrap(vitest, "runFiles", (original, specifications, ...rest) =>
      this.#run(specifications, () => original(specifications, ...rest)),
    );
    wrap(vitest.specifications, "getRelevantTestSpecifications", async (original, filters = []) => {
      const found = await original(filters);
      // Each shard cuts the whole list, so that shards with different stores agree.
      return vitest.config.shard ? found : this.#select(found, filters.length === 0);
    });
    if (configured.globalSetups(vitest).length > 0) {
      wrap(vitest, "initializeGlobalSetup", (original, ...args) => {
        const log = this.#session?.log;
        if (!log) return original(...args);
        for (const file of configured.globalSetups(vitest)) log.used.entries.add(file);
        log.settingUp = true;
        return original(...args).finally(() => (log.settingUp = false));
      });
    }
    this.#watchOtherFailures();
    this.#addSequencer();
    this.#keyCache();
    vitest.projects.forEach(configured.addRecorder);
    configured.addRecorderToPools(vitest);
    this.#watcher = vitest.config.watch ? new Watcher(vitest) : undefined;
  }

  /** Vitest exits with 1 for these as for a failed test, which would hide them. */
  #watchOtherFailures() {
    const vitest = this.#vitest;
    wrap(vitest, "reportCoverage", async (original, ...args) => {
      const before = process.exitCode;
      process.exitCode = undefined;
      try {
        return await original(...args);
      } finally {
        if (process.exitCode) this.#problems.push("coverage is below its threshold");
        process.exitCode ||= before;
      }
    });
    let tornDown = true;
    for (const project of configured.withRoot(vitest)) {
      wrap(project, "_teardownGlobalSetup", (original) =>
        original().catch((/** @type {unknown} */ error) => {
          tornDown = false;
          throw error;
        }),
      );
    }
    wrap(vitest, "close", async (original) => {
      await original();
      this.#hasClosedWell = tornDown;
    });
  }

  /**
   * Vitest's cache of modules holds what their imports once found. A pass on such a module would
   * vouch for a new file that it never loaded.
   */
  #keyCache() {
    const { cache, projects, _fsCache: optional } = this.#vitest;
    const key = (/** @type {Loose} */ { id }) =>
      this.#session && this.#session.cacheKey + this.#session.resolution(id.split("?")[0]);
    optional?.defineCacheKeyGenerator(key);
    for (const { config } of projects) cache?._modules?.defineCacheKeyGenerator(config, key);
  }

  #addSequencer() {
    const { sequence } = this.#vitest.config;
    const select = (/** @type {Loose[]} */ part) => {
      this.#sharded = this.#running ? this.#drop(part, this.#session) : this.#select(part, false);
      if (this.#running) this.#beginTests(this.#sharded);
      return this.#sharded;
    };
    const order = (/** @type {Loose[]} */ all) =>
      this.#session?.inOrder(all, (it) => it.moduleId) ?? all;
    sequence.sequencer = class extends sequence.sequencer {
      /** @param {Loose[]} specifications */
      async shard(specifications) {
        return select(await super.shard(specifications));
      }

      /** @param {Loose[]} specifications */
      async sort(specifications) {
        return order(await super.sort(specifications));
      }
    };
  }

  /**
   * @param {Loose[]} specifications
   * @param {boolean} unfiltered
   */
  #plan(specifications, unfiltered) {
    const { config, projects } = this.#vitest;
    const narrowed = config.changed || config.related?.length || config.project?.length;
    // Only a file that runs loses its obsolete snapshots.
    const all = this.#options.all || config.snapshotOptions.updateSnapshot === "all";
    this.#session?.close();
    config.passWithNoTests = this.#passWithNoTests;
    this.#session = attemptSelection(() => {
      const start = {
        runner: /** @type {const} */ ("vitest"),
        folder: config.root,
        facts: configured.factsOf(this.#vitest),
        settings: configured.settingsOf(projects),
        files: specifications.map((it) => it.moduleId),
        complete: unfiltered && !narrowed && !config.cliOptions?.lastFailed,
        watching: Boolean(config.watch),
      };
      return new Session(start, { ...this.#options, all });
    });
    return this.#session;
  }

  /**
   * @param {Loose[]} specifications
   * @param {boolean} unfiltered
   */
  #select(specifications, unfiltered) {
    return this.#drop(specifications, this.#plan(specifications, unfiltered));
  }

  /**
   * Vitest 4 shards within a run, whose session is then of all the shards.
   * @param {Loose[]} specifications
   * @param {Session | undefined} session
   */
  #drop(specifications, session) {
    const vitest = this.#vitest;
    if (!session) return specifications;
    const kept = specifications.filter((it) => !session.skip.has(it.moduleId));
    const hasFound = specifications.length > 0;
    if (kept.length > 0 || (hasFound && !this.#watcher?.hasTriggered)) say(session.summary);
    if (vitest.coverageProvider && session.skip.size > 0) {
      say([PARTIAL_COVERAGE]);
      vitest.coverageProvider.resolveOptions().thresholds = undefined;
    }
    if (kept.length === 0 && !this.#running) {
      this.#session = undefined;
      // No run follows, and a listing records nothing.
      if (process.argv.includes("list")) session.close();
      else session.begin([], () => ({ files: [], tools: [] }));
      session.record();
    }
    // Workers take this to allow a file with no tests, so it is only for a run with no files.
    if (kept.length === 0 && hasFound) vitest.config.passWithNoTests = true;
    return kept;
  }

  /**
   * @param {Loose[]} specifications
   * @param {() => Promise<unknown>} run
   */
  async #run(specifications, run) {
    const vitest = this.#vitest;
    await this.#watcher?.turn();
    vitest.config.passWithNoTests = this.#passWithNoTests;
    if (!vitest.reporters.includes(this)) vitest.reporters.push(this);
    // What the user asks for in watch mode runs as it is, and is recorded.
    const session = this.#session ?? this.#plan(specifications, false);
    [this.#running, this.#problems] = [true, []];
    if (!vitest.config.shard || this.#sharded) this.#beginTests(specifications);
    for (const project of vitest.projects) {
      configured.addRecorder(project);
      project.provide("testwake", session?.log.folder);
    }
    session?.watch();
    try {
      return await run();
    } catch (error) {
      this.#problems.push(`Vitest failed outside any test: ${error}`);
      throw error;
    } finally {
      this.#running = false;
      // The run may have failed before it came to its shard.
      if (!session?.hasBegun) this.#beginTests(specifications);
      session?.record();
      [this.#session, this.#sharded] = [undefined, undefined];
      this.#watcher?.done();
    }
  }

  /** @param {Loose[]} specifications All that Vitest is about to run. */
  #beginTests(specifications) {
    const [vitest, session] = [this.#vitest, this.#session];
    if (!session) return;
    session.lateProblems = () => (this.#hasClosedWell ? [] : ["Vitest did not shut down well"]);
    const conclude = () => {
      session.log.used.packages.add("vitest");
      for (const file of configured.variableFiles(vitest)) session.log.used.read.add(file);
      const results = resultsOf(vitest, specifications);
      results.problems.push(...this.#problems);
      if (this.#running) results.problems.push("Vitest ended before its tests had");
      const { coverage, watch } = vitest.config;
      return {
        ...results,
        tools: configured.toolsOf(vitest),
        caches: configured.cachesOf(vitest),
        crawls: Boolean(
          coverage.enabled || watch || configured.settingsOf(vitest.projects).typeTests,
        ),
      };
    };
    session.early = configured.configurationsOf(vitest);
    session.begin(
      specifications.map((it) => it.moduleId),
      conclude,
    );
  }

  /**
   * Vitest calls this as it would a reporter's.
   * @param {Loose} module
   */
  onTestModuleEnd(module) {
    if (this.#session && hasFailed(module)) noteFailure(this.#session.ticket, module.moduleId);
  }
}

/**
 * @param {Loose} vitest
 * @param {Options} options
 */
function attach(vitest, options) {
  const { config } = vitest;
  if (attached.has(config) || config.mode === "benchmark" || config.cliOptions?.benchmarkOnly)
    return;
  attached.add(config);
  attempt(EVERYTHING_RUNS, () => new Plugin(vitest, options));
}

module.exports = { attach };
