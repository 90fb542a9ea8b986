import type { PluginOptions } from "../index.cjs";

/**
 * A Jest configuration that runs only the test files that a change can affect. It takes an object,
 * or a function or promise that gives one, and returns the same kind.
 */
export function withTestwake<Config extends object>(
  config: Config,
  options?: PluginOptions,
): Config;
export function withTestwake(): object;
