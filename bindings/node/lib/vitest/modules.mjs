// What a worker of Vitest has evaluated. Vitest 3 runs modules with vite-node, and later ones with
// Vite's own module runner.

/** @typedef {Record<string | symbol, any>} Loose */

/**
 * @typedef {object} Evaluated
 * @property {string} id A path, perhaps with a query.
 * @property {{ code: string, sourceMap?: string }[]} versions None if Node loaded it.
 * @property {number} startOffset The length of what is wrapped around the start of its code.
 * @property {string[]} imports
 */

/** Where vite-node's modules are kept, since this file may be evaluated again for each test file. */
const KEPT = Symbol.for("testwake.modules");

/**
 * Holds on to vite-node's entry for each module, which `vi.resetModules` would drop.
 * @param {Loose} worker
 * @param {typeof import("../recorder.cjs").intercept} intercept
 */
export function keepModules({ evaluatedModules, moduleCache }, intercept) {
  if (evaluatedModules || moduleCache[KEPT]) return;
  /** @type {Map<Loose, string>} */
  const kept = new Map([...moduleCache].map(([id, module]) => [module, id]));
  moduleCache[KEPT] = kept;
  intercept(moduleCache, "getByModuleId", (call, [id]) => {
    const module = call();
    kept.set(module, id);
    return module;
  });
}

/**
 * @param {Loose} worker
 * @returns {Evaluated[]}
 */
export function evaluatedBy({ evaluatedModules, moduleCache, moduleExecutionInfo }) {
  if (!evaluatedModules) {
    // A module that a mock has replaced has an entry too, and neither code nor exports.
    const used = [...moduleCache[KEPT]].filter(([module]) => module.code || module.promise);
    return used.map(([module, id]) => ({
      id,
      versions: module.code ? [module] : [],
      startOffset: moduleExecutionInfo.get(id.split("?")[0])?.startOffset ?? 0,
      imports: [...(module.imports ?? [])],
    }));
  }
  return [...moduleExecutionInfo].map(([id, { startOffset, external }]) => {
    const ids = external ? [] : [id, `mock:${id}`];
    const [plain, mocked] = ids.map((it) => evaluatedModules.getModuleById(it));
    const versions = [plain?.meta, mocked?.meta].filter((it) => it?.code);
    return { id, versions, startOffset, imports: [...(plain?.imports ?? [])] };
  });
}
