const { rate } = require("./tax.cjs");

require("node:test")("rate", () => require("node:assert").equal(rate(), 2));
