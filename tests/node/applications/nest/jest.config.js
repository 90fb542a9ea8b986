const { withTestwake } = require("testwake/jest");

module.exports = withTestwake({ transform: { "\\.ts$": ["ts-jest", { diagnostics: false }] } });
