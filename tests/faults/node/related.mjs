// Prints, as JSON, the test files that `vitest related` would run for each of the given files.
import { resolve } from "node:path";
import { createVitest } from "vitest/node";

const vitest = await createVitest("test", { watch: false, config: "plain.config.mjs" });
const related = {};
for (const path of process.argv.slice(2)) {
  vitest.config.related = [resolve(path)];
  related[path] = (await vitest.getRelevantTestSpecifications()).map((it) => it.moduleId);
}
await vitest.close();
console.log(JSON.stringify(related));
