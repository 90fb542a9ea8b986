// Builds the addon. npm runs this before it packs the package, and when it installs it from git.
// TESTWAKE_PROFILE names another cargo profile than `release`.
"use strict";

const { spawnSync } = require("node:child_process");
const { copyFileSync, renameSync } = require("node:fs");

const { ADDON } = require("./lib/native.cjs");

const profile = process.env.TESTWAKE_PROFILE || "release";
const options = ["--profile", profile, "--message-format=json-render-diagnostics"];
const cargo = spawnSync("cargo", ["build", "--package", "testwake-node", ...options], {
  cwd: __dirname,
  encoding: "utf8",
  maxBuffer: Infinity,
  stdio: ["ignore", "pipe", "inherit"],
});
if (cargo.error) {
  console.error("testwake is built with Rust, and `cargo` cannot be run; see https://rustup.rs");
}
if (cargo.status !== 0) process.exit(1);

const messages = cargo.stdout.split("\n").filter(Boolean);
const built = messages
  .map((it) => JSON.parse(it))
  .findLast((it) => it.target?.name === "testwake_node");
// Overwriting a library would crash the processes that have it loaded.
copyFileSync(
  built.filenames.find((/** @type {string} */ it) => /\.(so|dylib|dll)$/.test(it)),
  `${ADDON}.new`,
);
renameSync(`${ADDON}.new`, ADDON);
