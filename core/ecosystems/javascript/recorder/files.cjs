// Notes the files that are read, listed and written through `node:fs`.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");

const { caller, isForTypes, isInstalled } = require("./callers.cjs");
const { intercept, note } = require("./log.cjs");

/** @typedef {import("./log.cjs").Log} Log */
/** @typedef {import("./log.cjs").Use} Use */

const { resolve } = path;
const cwd = process.cwd.bind(process);
const { O_RDWR, O_TRUNC, O_WRONLY } = fs.constants;

/** The files that may declare types. */
const TYPED = /\.([cm]?ts|tsx|vue)$/;

/**
 * @param {any} given A path in any form that `fs` takes, from any realm.
 * @returns {string | undefined} Nothing for a descriptor.
 */
function absolute(given) {
  if (ArrayBuffer.isView(given)) given = Buffer.from(/** @type {Uint8Array} */ (given)).toString();
  if (given?.protocol === "file:") given = fileURLToPath(given.href);
  return typeof given === "string" && !given.includes("\0") ? resolve(cwd(), given) : undefined;
}

/**
 * @param {Log} log
 * @param {Use} use
 * @param {unknown} given
 */
function add(log, use, given) {
  const file = absolute(given);
  if (!file || log.used[use].has(file)) return;
  if (use === "written" || (isInstalled(file) && !log.selective)) {
    log.used[use].add(file);
  } else if (!isInstalled(file)) {
    const who = caller();
    // Tools read a manifest for the fields that count anyway.
    const isForSetup = (log.settingUp || !log.folder) && path.basename(file) !== "package.json";
    if (who === "project" || (who === "other" && (!log.selective || isForSetup))) {
      log.used[use].add(file);
    } else if (use === "read" && !log.selective) {
      log.used.loaded.add(file);
    } else if (use === "read" && who === "loader" && isForSetup) {
      log.used.programs.add(file);
    } else if (use === "read" && who === "other" && TYPED.test(file) && isForTypes()) {
      log.used.typed.add(file);
    }
  }
}

/** @param {unknown} flags */
function usesOfOpening(flags) {
  if (typeof flags === "number") {
    const writes = flags & (O_WRONLY | O_RDWR);
    return { reads: !(flags & (O_WRONLY | O_TRUNC)), writes: writes !== 0 };
  }
  const text = typeof flags === "string" ? flags : "r";
  return { reads: /r|a\+/.test(text), writes: /[wa+]/.test(text) };
}

/**
 * @param {Use[]} uses What a function does with each of its first arguments.
 * @returns {(log: Log, args: any[]) => void}
 */
const positional =
  (...uses) =>
  (log, args) =>
    uses.forEach((use, index) => add(log, use, args[index]));

/** @type {(log: Log, args: any[]) => void} */
const listing = (log, [folder, options]) =>
  add(log, options?.recursive ? "walked" : "listed", folder);

/** @type {Record<string, (log: Log, args: any[]) => void>} */
const FUNCTIONS = {
  readFile: positional("read"),
  openAsBlob: positional("read"),
  createReadStream: positional("read"),
  // A size or a mode can matter as much as the content.
  stat: positional("read"),
  lstat: positional("read"),
  readlink: positional("read"),
  exists: positional("probed"),
  access: positional("probed"),
  realpath: positional("probed"),
  readdir: listing,
  opendir: listing,
  glob: (log, [, options]) => add(log, "walked", options?.cwd ?? "."),
  writeFile: positional("written"),
  appendFile: positional("written"),
  createWriteStream: positional("written"),
  copyFile: positional("read", "written"),
  rename: positional("read", "written"),
  link: positional("read", "written"),
  open(log, [file, flags]) {
    const { reads, writes } = usesOfOpening(flags);
    if (reads) add(log, "read", file);
    if (writes) add(log, "written", file);
  },
  cp(log, [from, to, options]) {
    positional("read", "written")(log, [from, to]);
    const folder = absolute(from);
    if (!options?.recursive || !folder || !fs.existsSync(folder)) return;
    if (!fs.statSync(folder).isDirectory()) return;
    add(log, "walked", folder);
    for (const name of fs.readdirSync(folder, { recursive: true, encoding: "utf8" })) {
      add(log, "read", path.join(folder, name));
    }
  },
};

function watchFiles() {
  /** @type {(owner: object, name: string, see: (log: Log, args: any[]) => void) => void} */
  const watch = (owner, name, see) =>
    intercept(owner, name, (call, args) => {
      note((log) => see(log, args));
      return call();
    });
  for (const [name, see] of Object.entries(FUNCTIONS)) {
    watch(fs, name, see);
    watch(fs, `${name}Sync`, see);
    watch(fs.promises, name, see);
  }
  watch(process, "loadEnvFile", (log, [file]) => add(log, "read", file ?? ".env"));
}

module.exports = { absolute, watchFiles };
