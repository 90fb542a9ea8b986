// Marks the time in which Jest runs global setup, for which it has no hook.
"use strict";

/**
 * Jest sets up once its tests are sorted, and right after that reads how long each will take.
 * @param {{ duration?: number }} test One of the sorted tests.
 * @param {(settingUp: boolean) => void} tell
 */
function aroundGlobalSetup(test, tell) {
  const { duration } = test;
  const settle = (/** @type {number | undefined} */ value) => {
    tell(false);
    Object.defineProperty(test, "duration", { value, writable: true });
    return value;
  };
  const visible = { configurable: true, enumerable: true };
  Object.defineProperty(test, "duration", { ...visible, get: () => settle(duration), set: settle });
  tell(true);
}

module.exports = { aroundGlobalSetup };
