import { fileURLToPath } from "node:url";

import vue from "@vitejs/plugin-vue";
import { testwake } from "testwake/vitest";

export default {
  plugins: [vue(), testwake()],
  resolve: { alias: { "@": fileURLToPath(new URL("./src", import.meta.url)) } },
  test: { environment: "happy-dom", globals: true },
};
