// The public API. `index.d.cts` documents it.
"use strict";

const { readFileSync } = require("node:fs");
const { fileURLToPath } = require("node:url");

const { TestwakeError } = require("./error.cjs");
const { native, translate } = require("./native.cjs");

/** @import * as Api from "./index.d.cts" */

/** @param {string} message */
const usage = (message) => new TestwakeError("usage", message);

/** @param {string | URL} path */
const text = (path) => (path instanceof URL ? fileURLToPath(path) : path);

/** @param {object} unknown */
function refuse(unknown) {
  const [name] = Object.keys(unknown);
  if (name !== undefined) throw usage(`there is no option \`${name}\``);
}

/** @param {Api.ChangeOptions} options */
function changesOf({ files, base, head, manifest, suite }) {
  if (files !== undefined && !Array.isArray(files)) throw usage("`files` takes an array of paths");
  return { files: files?.map(text), base, head, suite, manifest: manifest && text(manifest) };
}

/**
 * Each request as the core takes it.
 * @type {Record<string, (...args: any[]) => string>}
 */
const REQUESTS = {
  /** @param {Api.SelectOptions} options */
  select(options = {}) {
    const { files, base, head, manifest, suite, maxTests, ...more } = options;
    const { semiring, ordering, budget, shard, shardPlan, reasons, save, ...unknown } = more;
    refuse(unknown);
    if (budget !== undefined && !Number.isFinite(budget)) {
      throw usage("`budget` must be a finite number of seconds");
    }
    if (maxTests !== undefined && !(Number.isSafeInteger(maxTests) && maxTests >= 0)) {
      throw usage("`maxTests` must be a whole number, 0 or more");
    }
    const sharding = { shard, shard_plan: shardPlan && text(shardPlan) };
    const request = { semiring, ordering, max_tests: maxTests, budget, ...sharding, reasons, save };
    return JSON.stringify({ ...changesOf({ files, base, head, manifest, suite }), ...request });
  },
  /**
   * @param {string} test
   * @param {Api.ExplainOptions} options
   */
  explain(test, { files, base, head, manifest, suite, selection, ...unknown } = {}) {
    refuse(unknown);
    return JSON.stringify({
      test,
      selection,
      ...changesOf({ files, base, head, manifest, suite }),
    });
  },
  /** @param {Api.ScanOptions} options */
  scan({ runner, buildDir, manifest, suite, ...unknown } = {}) {
    refuse(unknown);
    const paths = { build_dir: buildDir && text(buildDir), manifest: manifest && text(manifest) };
    return JSON.stringify({ runner, suite, ...paths });
  },
  /** @param {string | URL | object} graph */
  import(graph) {
    if (typeof graph !== "string" && !(graph instanceof URL)) return JSON.stringify(graph ?? null);
    try {
      return readFileSync(graph, "utf8");
    } catch (error) {
      throw new TestwakeError("io", /** @type {Error} */ (error).message);
    }
  },
};

/**
 * @param {string} name
 * @param {unknown[]} args
 */
function requestOf(name, args) {
  const options = name === "import" ? undefined : args.at(-1);
  if (options === null || (options !== undefined && typeof options !== "object")) {
    throw usage(`the options of \`${name}\` must be an object`);
  }
  return REQUESTS[name](...args);
}

/** @implements {Api.Workspace} */
class Workspace {
  #native;

  /** @param {string | URL} [folder] */
  constructor(folder = ".") {
    if (typeof text(folder) !== "string") throw usage("a workspace takes the path of a folder");
    this.#native = native((addon) => new addon.Workspace(text(folder)));
  }

  get root() {
    return this.#native.root();
  }

  /**
   * @param {string} name
   * @param {unknown[]} args
   */
  #call(name, ...args) {
    return JSON.parse(native(() => this.#native.call(name, requestOf(name, args))));
  }

  /**
   * @param {string} name
   * @param {unknown[]} args
   */
  async #callAsync(name, ...args) {
    try {
      return JSON.parse(await this.#native.callAsync(name, requestOf(name, args)));
    } catch (thrown) {
      throw translate(thrown);
    }
  }

  /** @type {Api.Workspace["select"]} */
  select(options) {
    return this.#call("select", options);
  }

  /** @type {Api.Workspace["selectAsync"]} */
  selectAsync(options) {
    return this.#callAsync("select", options);
  }

  /** @type {Api.Workspace["explain"]} */
  explain(test, options) {
    return this.#call("explain", test, options);
  }

  /** @type {Api.Workspace["explainAsync"]} */
  explainAsync(test, options) {
    return this.#callAsync("explain", test, options);
  }

  /** @type {Api.Workspace["scan"]} */
  scan(options) {
    return this.#call("scan", options);
  }

  /** @type {Api.Workspace["scanAsync"]} */
  scanAsync(options) {
    return this.#callAsync("scan", options);
  }

  /** @type {Api.Workspace["importGraph"]} */
  importGraph(graph) {
    return this.#call("import", graph);
  }

  /** @type {Api.Workspace["importGraphAsync"]} */
  importGraphAsync(graph) {
    return this.#callAsync("import", graph);
  }
}

module.exports = { TestwakeError, Workspace };
