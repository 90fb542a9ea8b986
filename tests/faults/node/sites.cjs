// Prints, as JSON, each place in the given files where a fault can be seeded.
// Offsets count UTF-16 code units. Types and the names of modules are left alone.
const { readFileSync } = require("node:fs");
const { parse } = require("@babel/parser");

const FLIPPED = new Map([
  ["===", "!=="],
  ["!==", "==="],
  ["==", "!="],
  ["!=", "=="],
  ["<", ">="],
  [">", "<="],
  ["<=", ">"],
  [">=", "<"],
]);
const SKIPPED_FIELDS = new Set(["source", "key", "loc", "extra"]);
const CODE_IN_TYPESCRIPT = /^TS(\w+Expression|Enum\w+|Module\w+|ParameterProperty)$/;

function replacement(node, text) {
  switch (node.type) {
    case "StringLiteral":
      return JSON.stringify(`${node.value}x`);
    case "NumericLiteral":
      return String(node.value + 1);
    case "BooleanLiteral":
      return String(!node.value);
    case "BinaryExpression": {
      const [left, right] = [node.left, node.right].map((it) => text.slice(it.start, it.end));
      return FLIPPED.has(node.operator) && `((${left}) ${FLIPPED.get(node.operator)} (${right}))`;
    }
    default:
      return false;
  }
}

function* sites(node, path, text) {
  const isType = node.type.startsWith("TS") && !CODE_IN_TYPESCRIPT.test(node.type);
  if (isType || node.callee?.name === "require") return;
  const fault = replacement(node, text);
  if (fault)
    yield { path, line: node.loc.start.line, start: node.start, end: node.end, text: fault };
  for (const [field, value] of Object.entries(node)) {
    for (const child of SKIPPED_FIELDS.has(field) ? [] : [value].flat()) {
      if (child?.type) yield* sites(child, path, text);
    }
  }
}

const all = process.argv.slice(2).flatMap((path) => {
  const text = readFileSync(path, "utf8");
  const { program } = parse(text, { sourceType: "unambiguous", plugins: ["typescript"] });
  return [...sites(program, path, text)];
});
console.log(JSON.stringify(all));
