// The recorder. Its source is the core's, and `build.cjs` puts a copy beside this folder.
"use strict";

const path = require("node:path");

const recorder = require("../recorder/recorder.cjs");

recorder.ours.push(path.dirname(__dirname));

module.exports = recorder;
