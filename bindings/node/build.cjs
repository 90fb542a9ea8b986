// Builds the addon, and has it write out the recorder's scripts, which the core carries. npm runs
// this before it packs the package, and when it installs it from git.
// TESTWAKE_PROFILE names another cargo profile than `release`.
"use strict";

const { spawnSync } = require("node:child_process");
const { copyFileSync, mkdirSync, renameSync, rmSync } = require("node:fs");
const path = require("node:path");

const { ADDON, native } = require("./lib/native.cjs");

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

const recorder = path.join(__dirname, "recorder");
rmSync(recorder, { recursive: true, force: true });
mkdirSync(recorder);
native((addon) => addon.writeRecorder(recorder));
