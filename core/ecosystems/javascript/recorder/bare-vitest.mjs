// A reporter that drops the files of other shards, and says which Vitest means to run. It is for
// runs without the npm package.
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";
import { fileURLToPath } from "node:url";

const folder = dirname(fileURLToPath(import.meta.url));

export default class Reporter {
  /** @param {Record<string, any>} vitest */
  onInit({ config, specifications }) {
    // Before Vitest 3 there is no way to choose, so every shard runs all files.
    if (!specifications) return;
    const others = new Set(JSON.parse(readFileSync(join(folder, "others.json"), "utf8")));
    const find = specifications.getRelevantTestSpecifications.bind(specifications);
    specifications.getRelevantTestSpecifications = async (/** @type {string[]} */ filters) => {
      /** @type {{ moduleId: string }[]} */
      const found = await find(filters);
      const kept = found.filter(({ moduleId }) => !others.has(normalize(moduleId)));
      if (kept.length === 0 && found.length > 0) config.passWithNoTests = true;
      // These two leave out more files later.
      const isFinal = !config.shard && !config.experimental?.preParse;
      const files = isFinal ? kept.map(({ moduleId }) => moduleId) : [];
      const chosen = { files, elsewhere: found.length - kept.length };
      writeFileSync(join(folder, "chosen.json"), JSON.stringify(chosen));
      return kept;
    };
  }
}
