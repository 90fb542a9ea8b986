const { withTestwake } = require("testwake/jest");

module.exports = withTestwake({ testEnvironment: "node" }, { why: true });
