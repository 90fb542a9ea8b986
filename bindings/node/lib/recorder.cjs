// The recorder lives with the core, whose program carries it for node:test.
"use strict";

const path = require("node:path");

const recorder = require("../../../core/testwake/src/node/recorder/recorder.cjs");

recorder.ours.push(path.dirname(__dirname));

module.exports = recorder;
