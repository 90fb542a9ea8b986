// How `testwake run` brings the plugin to a configuration that lacks it.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

export default class Reporter {
  /** @param {Record<string, any>} vitest */
  onInit(vitest) {
    require("./index.cjs").testwake().configureVitest({ vitest });
  }
}
