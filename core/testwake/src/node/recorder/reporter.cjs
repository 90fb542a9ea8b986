// A reporter of node:test that tells the core which files had a failed or a skipped test.
"use strict";

const path = require("node:path");
const { fileURLToPath } = require("node:url");

/** @param {AsyncIterable<{ type: string, data: any }>} events */
module.exports = async function* report(events) {
  /** @type {Record<string, { failed?: boolean, skipped?: boolean }>} */
  const files = {};
  for await (const { type, data } of events) {
    if (type !== "test:pass" && type !== "test:fail") continue;
    const place = data.entryFile ?? data.file ?? data.name;
    const file = place.startsWith("file:") ? fileURLToPath(place) : path.resolve(place);
    const heard = (files[file] ??= {});
    if (type === "test:fail" && (data.todo ?? false) === false) heard.failed = true;
    if ((data.skip ?? false) !== false) heard.skipped = true;
  }
  yield JSON.stringify(files);
};
