export * from "./receipt.js";
export * from "./tax.js";
