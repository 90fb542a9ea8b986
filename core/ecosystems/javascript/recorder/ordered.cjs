// Does what `node --test` does, but starts the files in the order given.
"use strict";

const { createWriteStream, readFileSync } = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { PassThrough } = require("node:stream");
const { run } = require("node:test");
const { pathToFileURL } = require("node:url");

/** @param {string} name */
async function load(name) {
  /** @type {Record<string, any>} */
  const builtIn = require("node:test/reporters");
  const file = () => createRequire(path.resolve("package.json")).resolve(name);
  const reporter = builtIn[name] ?? (await import(pathToFileURL(file()).href)).default;
  const isGenerator = typeof reporter !== "function" || /Generator/.test(reporter.constructor.name);
  return isGenerator ? reporter : new reporter();
}

/** @param {string} name */
const open = (name) =>
  name === "stdout" || name === "stderr" ? process[name] : createWriteStream(name);

async function main() {
  const job = JSON.parse(readFileSync(path.join(__dirname, "ordered.json"), "utf8"));
  const reporters = await Promise.all(job.reporters.map(load));
  const events = run({
    files: job.files.map((/** @type {string} */ file) => path.resolve(file)),
    concurrency: Number(job.concurrency) || true,
    timeout: Number(job.timeout) || Infinity,
  });
  events.on("test:fail", ({ todo }) => {
    if ((todo ?? false) === false) process.exitCode = 1;
  });
  reporters.forEach((reporter, index) => {
    const copy = events.pipe(new PassThrough({ objectMode: true }));
    copy.compose(reporter).pipe(open(job.destinations[index]));
  });
}

void main();
