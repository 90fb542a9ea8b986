import { testwake } from "testwake/vitest";
import { defineConfig } from "vitest/config";

export default defineConfig({ plugins: [testwake({ why: true })] });
