"use strict";

class TestwakeError extends Error {
  /**
   * @param {import("./index.d.cts").ErrorCode} code
   * @param {string} message
   * @param {string[]} [near]
   */
  constructor(code, message, near = []) {
    super(message);
    this.name = "TestwakeError";
    this.code = code;
    this.near = near;
  }
}

module.exports = { TestwakeError };
