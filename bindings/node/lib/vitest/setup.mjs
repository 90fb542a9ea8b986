// The first setup file of each project. It records each test file that its worker runs.
import { dirname, isAbsolute } from "node:path";
import { fileURLToPath } from "node:url";

import * as vitest from "vitest";

import { evaluatedBy, keepModules } from "./modules.mjs";

/** @import { Generated } from "../../recorder/recorder.cjs" */
/** @typedef {Record<string | symbol, any>} Loose */
/** @typedef {typeof import("../recorder.cjs")} Recorder */

const [host, realm, api] = [process, globalThis, vitest].map((it) => /** @type {Loose} */ (it));

/** @type {Recorder | undefined} */
const recorder = host[Symbol.for("testwake.recorder")];

/** Where the log is kept, since this module may be evaluated again for each test file. */
const LOG = Symbol.for("testwake.log");
const HOOKED = Symbol.for("testwake.hooked");

const INLINE_MAP = "//# sourceMappingURL=data:application/json;";

/** @param {{ code: string, sourceMap?: string }} fetched */
function mapOf({ code, sourceMap }) {
  const at = code.lastIndexOf(INLINE_MAP);
  if (sourceMap || at < 0) return sourceMap;
  const [line] = code.slice(at).split("\n");
  return Buffer.from(line.slice(line.indexOf(",") + 1), "base64").toString();
}

/**
 * The modules that Vitest has evaluated, and what each has imported.
 * @param {InstanceType<Recorder["Log"]>} log
 */
function evaluated(log) {
  /** @type {Map<string, Generated[]>} */
  const generated = new Map();
  /** @type {[string, string[]][]} */
  const imports = [];
  for (const { id, versions, startOffset, imports: imported } of evaluatedBy(
    realm.__vitest_worker__,
  )) {
    const [file, query = ""] = id.split("?");
    // Vitest 3 evaluates this module of Vite's own under a name that looks like a path.
    if (!isAbsolute(file) || file === "/@vite/env") continue;
    if (/\b(raw|url|inline)\b/.test(query)) {
      log.used.read.add(file);
      log.used.served.add(file);
      continue;
    }
    // The code is wrapped in a function that ends with a line of two braces.
    const wrapped = versions.map((it) => ({
      code: it.code,
      before: startOffset,
      after: 3,
      map: () => mapOf(it),
    }));
    generated.set(file, [...(generated.get(file) ?? []), ...wrapped]);
    const files = imported.map((it) => it.split("?")[0]).filter((it) => isAbsolute(it));
    if (files.length > 0) imports.push([file, files]);
  }
  return { generated, imports };
}

/**
 * Test files that share a worker share modules, and so a log. A pool of `vm` gives each a realm.
 * @param {Recorder} recorder
 */
function begin(recorder) {
  const { config, ctx, providedContext } = realm.__vitest_worker__;
  const folder = providedContext.testwake;
  if (!folder || realm[LOG]?.folder === folder) return;
  const log = recorder.testLog(folder);
  Object.defineProperty(realm, LOG, { value: log, configurable: true });
  for (const file of config.setupFiles.slice(1)) log.used.entries.add(file);
  const borrowed = config.coverage.enabled && config.coverage.provider === "v8";
  const afresh = ctx.pool.startsWith("vm");
  // Vitest 3 has options for each pool, and may give a worker several files at once.
  const isolates = config.poolOptions?.[ctx.pool]?.isolate ?? config.isolate;
  const isShared = isolates === false || config.isolate === false || ctx.files.length > 1;
  const counting = afresh || isShared;
  keepModules(realm.__vitest_worker__, recorder.intercept);
  recorder.unobserved(() => recorder.coverage.start({ borrowed, counting, afresh }));
  recorder.watchQuoting(realm);
  recorder.switchTo(log);
}

/** @param {Recorder} recorder */
function finish(recorder) {
  const log = realm[LOG];
  try {
    if (log) recorder.finish(log, { test: realm.__vitest_worker__.filepath, ...evaluated(log) });
  } catch (error) {
    console.warn(`testwake: warning: this file is not recorded: ${error}`);
  }
}

if (recorder) {
  const folder = dirname(dirname(fileURLToPath(import.meta.url)));
  if (!recorder.ours.includes(folder)) recorder.ours.push(folder);
  begin(recorder);
  // Before Vitest 4.1 the class is in a module of its own, which Vitest 5 lacks.
  const older = "vitest/runners";
  const { prototype } = api.TestRunner ?? (await import(/* @vite-ignore */ older)).VitestTestRunner;
  if (!Object.hasOwn(prototype, HOOKED)) {
    prototype[HOOKED] = new WeakSet();
    // No hook of a test file comes after all its others, its fixtures and its snapshots.
    recorder.intercept(prototype, "importFile", (call, _, runner) => {
      begin(recorder);
      if (!prototype[HOOKED].has(runner)) {
        prototype[HOOKED].add(runner);
        recorder.intercept(runner, "onAfterRunFiles", (after) =>
          after().then(() => finish(recorder)),
        );
      }
      return call();
    });
  }
}
