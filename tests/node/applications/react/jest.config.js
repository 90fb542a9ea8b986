const { withTestwake } = require("testwake/jest");

module.exports = withTestwake({
  testEnvironment: "jsdom",
  moduleNameMapper: { "\\.(css|svg)$": "<rootDir>/test/stub.js", "^@/(.*)$": "<rootDir>/src/$1" },
});
