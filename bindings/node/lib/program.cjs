#!/usr/bin/env node
// The `testwake` program.
"use strict";

const path = require("node:path");

const { native } = require("./native.cjs");

// `run` finds the plugins here, if the project has no copy of its own.
process.env.TESTWAKE_NODE_PACKAGE = path.resolve(__dirname, "../../..");
try {
  process.exitCode = native((addon) => addon.main(["testwake", ...process.argv.slice(2)]));
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
