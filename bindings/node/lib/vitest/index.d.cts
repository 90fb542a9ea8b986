import type { PluginOptions } from "../index.cjs";

/** A plugin that makes Vitest run only the test files that a change can affect. */
export function testwake(options?: PluginOptions): { name: string };
