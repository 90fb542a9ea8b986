// Draws the report. Every name goes into the page as a text node, never as markup.
"use strict";

/** @typedef {[id: string, verdict: number, link: number | null, seconds: number | null, suite: string | null]} Test */
/** @typedef {{id: string, suite?: string, attempts: string[], classification: string}} Attempts */

/**
 * @type {{
 *   id: string, changed: string[], untested: string[], fallbacks: {message: string}[],
 *   flaky: {id: string, runs: number}[], misses: {id: string}[],
 *   gate: {passed: boolean, problems: string[], tests: Attempts[]} | null,
 *   links: [string, [number, string] | null][], verdicts: [boolean, string, string][], tests: Test[],
 * }}
 */
const content = JSON.parse(part("content").textContent ?? "");

// Only so many rows exist at once, however many tests there are.
const ROWS = 200;
const CHAIN = 200;

/** @param {string} id */
function part(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @param {string} tag @param {string} style @param {...(string | Node)} children */
function make(tag, style, ...children) {
  const element = document.createElement(tag);
  element.className = style;
  element.append(...children);
  return element;
}

/** @param {number} count */
const number = (count) => count.toLocaleString("en");

/** @param {number} seconds */
function time(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {Test} test */
const verdictOf = (test) => /** @type {[boolean, string, string]} */ (content.verdicts[test[1]]);

/** @param {Test[]} tests */
const secondsOf = (tests) => tests.reduce((sum, test) => sum + (test[3] ?? 0), 0);

const selected = content.tests.filter((test) => verdictOf(test)[0]);
const skipped = content.tests.filter((test) => !verdictOf(test)[0]);
/** @param {string} id @param {string | null} [suite] */
const labelled = (id, suite) => (suite ? `${suite}: ${id}` : id);
const attempts = new Map(content.gate?.tests.map((test) => [labelled(test.id, test.suite), test]));

/** @param {Attempts} test */
const failsGate = (test) => !["stable-pass", "stable-skip"].includes(test.classification);

function drawFigures() {
  const share = selected.length / Math.max(content.tests.length, 1);
  const saved = secondsOf(skipped.filter((test) => verdictOf(test)[1] !== "other_shard"));
  const figures = [
    [`${number(selected.length)} of ${number(content.tests.length)}`, "tests selected", ""],
    [`${(share * 100).toFixed(1)}%`, "of the suite", ""],
    [time(saved), `saved, of ${time(secondsOf(content.tests))}`, ""],
    [number(content.changed.length), "changed", ""],
  ];
  if (content.gate) {
    figures.unshift(content.gate.passed ? ["passed", "the gate", ""] : ["failed", "the gate", "bad"]);
  }
  for (const [value = "", label = "", style = ""] of figures) {
    part("figures").append(make("div", "", make("b", style, value), make("span", "faint", label)));
  }
  part("bar").appendChild(make("div", "")).style.width = `${share * 100}%`;
  part("selection").append(`selection ${content.id}`);
}

/** @param {string} title @param {string} style @param {string[]} items @param {string} [ifNone] */
function drawList(title, style, items, ifNone) {
  if (items.length === 0 && !ifNone) return;
  const rows = items.slice(0, ROWS).map((item) => make("li", "", make("code", "", item)));
  if (items.length > ROWS) rows.push(make("li", "faint", `and ${number(items.length - ROWS)} more`));
  const body = rows.length > 0 ? make("ul", "", ...rows) : make("span", "faint", ifNone ?? "");
  part("lists").append(make("section", "", make("h2", rows.length > 0 ? style : "", title), body));
}

function drawLists() {
  const failing = [...attempts.values()].filter(failsGate);
  const flaky = content.flaky.filter((it) => !failing.some((test) => test.id === it.id));
  const capped = skipped.filter((test) => verdictOf(test)[1] === "capped").length;
  drawList("Problems", "bad", content.gate?.problems ?? []);
  drawList("Not recall-safe", "bad", capped > 0 ? [`A cap dropped ${number(capped)} affected tests.`] : []);
  drawList("What changed", "", content.changed, "Nothing.");
  drawList("Changed code that no test reaches", "warning", content.untested, "None.");
  drawList("Why more tests were selected", "warning", content.fallbacks.map((it) => it.message));
  const evidence = [
    ...failing.map((it) => `${labelled(it.id, it.suite)}: ${it.classification} (${it.attempts.join(", ")})`),
    ...flaky.map((it) => `${it.id}: flaky in ${it.runs} of its recent runs`),
  ];
  drawList("Failures and flake evidence", "bad", evidence, "None.");
  drawList("Misses that audits caught", "warning", content.misses.map((it) => it.id));
}

/** @param {Test} test */
function chainOf(test) {
  const chain = make("div", "chain");
  let link = test[2] === null ? undefined : content.links[test[2]];
  if (!link) chain.append(make("span", "faint", "No path leads from it to a change."));
  for (let length = 0; link; length++) {
    const [id, step] = link;
    if (length < CHAIN || !step) chain.append(make("code", step ? "" : "changed", id));
    if (!step) chain.append(make("span", "warning", " changed"));
    else if (length < CHAIN) chain.append(make("div", `edge ${step[1]}`, `↓ ${step[1]}`));
    else if (length === CHAIN) chain.append(make("div", "edge faint", "↓ and so on"));
    link = step ? content.links[step[0]] : undefined;
  }
  return chain;
}

/** @param {Test} test */
function rowOf(test) {
  const [isSelected, , why] = verdictOf(test);
  const evidence = attempts.get(labelled(test[0], test[4]));
  const name = make("span", "", make("code", "", labelled(test[0], test[4])));
  if (evidence) name.append(make("span", failsGate(evidence) ? "bad" : "faint", ` ${evidence.classification}`));
  const state = isSelected ? make("span", "selected", "selected") : make("span", "faint", "skipped");
  const seconds = make("span", "faint", test[3] === null ? "" : time(test[3]));
  const row = make("details", "", make("summary", "", state, name, make("span", "faint", why), seconds));
  row.addEventListener("toggle", () => row.append(chainOf(test)), { once: true });
  return row;
}

/** @type {Test[]} */
let found = [];

function drawMore() {
  const shown = part("tests").childElementCount;
  part("tests").append(...found.slice(shown, shown + ROWS).map(rowOf));
  part("more").hidden = shown + ROWS >= found.length;
}

function search() {
  const words = part("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const which = part("filter").value;
  const reasons = content.verdicts.map((it) => it[2].toLowerCase());
  const tests = which === "all" ? selected.concat(skipped) : which === "selected" ? selected : skipped;
  found = tests.filter((test) => {
    const id = labelled(test[0], test[4]).toLowerCase();
    return words.every((word) => id.includes(word) || reasons[test[1]]?.includes(word));
  });
  part("count").textContent = `${number(found.length)} ${found.length === 1 ? "test" : "tests"}`;
  part("tests").replaceChildren();
  drawMore();
  part("tests").querySelector("details")?.setAttribute("open", "");
}

drawFigures();
drawLists();
part("search").addEventListener("input", search);
part("filter").addEventListener("change", search);
part("more").addEventListener("click", drawMore);
search();
