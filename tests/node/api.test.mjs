import assert from "node:assert/strict";
import { mkdtempSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { TestwakeError, Workspace } from "testwake";

const GRAPH = {
  version: 1,
  units: [{ id: "src/a.c" }],
  tests: [{ id: "parse", duration: 2 }, { id: "print" }],
  edges: [{ from: "parse", to: "src/a.c", origin: "static", confidence: 0.5 }],
};

const empty = () => new Workspace(mkdtempSync(join(tmpdir(), "api-")));

function imported() {
  const workspace = empty();
  assert.equal(workspace.importGraph(GRAPH).tests, 2);
  return workspace;
}

test("CommonJS has the same classes", () => {
  assert.equal(createRequire(import.meta.url)("testwake").Workspace, Workspace);
});

test("selects and explains, at once or later", async () => {
  const [workspace, options] = [imported(), { files: ["src/a.c"], semiring: "viterbi" }];
  const selection = workspace.select(options);
  assert.deepEqual(selection.tests, [{ id: "parse", cause: "change", value: 0.5 }]);
  const many = await Promise.all([1, 2, 3, 4].map(() => workspace.selectAsync(options)));
  assert.deepEqual(many, [selection, selection, selection, selection]);
  assert.equal(workspace.explain("parse", { files: ["src/a.c"] }).chain[0].to, "src/a.c");
  const saved = await workspace.explainAsync("print", { selection: selection.id });
  assert.deepEqual([saved.selected, saved.reason], [false, "no_edges"]);
});

test("errors have codes", async () => {
  const workspace = imported();
  const files = ["src/a.c"];
  assert.throws(() => empty().select(), { code: "no_graph" });
  assert.throws(() => new Workspace("no/such/folder"), { code: "io" });
  assert.throws(() => workspace.importGraph({ version: 9 }), { code: "invalid_graph" });
  assert.throws(() => workspace.explain("pars", { files }), {
    code: "unknown_test",
    near: ["parse"],
  });
  for (const options of [
    { files: "src/a.c" },
    { files, base: "main" },
    { fils: [] },
    { budget: NaN },
  ]) {
    assert.throws(() => workspace.select(options), { code: "usage" });
  }
  await assert.rejects(workspace.selectAsync({ ordering: "random" }), TestwakeError);
  await assert.rejects(workspace.explainAsync("parse", { selection: "ffff" }), {
    code: "unknown_selection",
  });
});
