//! The graph after a few edits to JavaScript is that of a scan from nothing.

use serde_json::Value;

use crate::project::Project;

const FILES: [(&str, &str); 7] = [
    ("package.json", "{}"),
    ("rates.json", "[1]"),
    ("tax.js", "export const RATE = 1; export function tax(n) { return n * RATE; }"),
    ("fee.js", "import rates from './rates.json'; export function fee() { return rates; }"),
    ("index.js", "export * from './tax.js'; export { fee as charge } from './fee.js';"),
    ("cart.js", "import { charge } from './index.js'; export function total() { charge(); }"),
    ("cart.test.js", "import { total } from './cart.js'; test('total', () => total());"),
];

const EDITS: [(&str, &str); 6] = [
    ("cart.js", "import { tax } from './index.js'; export function total() { tax(1); }"),
    ("fee.js", "import pad from 'left-pad'; export function fee() { return [1].map(pad); }"),
    ("tax.js", "export class tax { constructor() {} } console.log(1);"),
    ("cart.js", "export function total() { return 0; }"),
    ("fee.js", "import './cart.test.js'; export const fee = ("),
    ("tax.js", "import './index.js'; export function tax() {}"),
];

fn scanned(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    files.iter().for_each(|(name, text)| project.write(name, text));
    project.run("scan --runner jest").succeeds();
    project
}

/// The graph, and which of the names that a file passes on are units.
fn seen(project: &Project) -> (Value, Value) {
    let listed = project.json("select --files index.js::charge(export) index.js::tax(export)");
    (project.run("export").json(), listed["fallbacks"].clone())
}

#[test]
fn each_edit_gives_the_graph_of_a_fresh_scan() {
    let (project, mut files) = (scanned(&FILES), FILES.to_vec());
    let first = seen(&project);
    for (name, text) in EDITS {
        project.write(name, text);
        files.push((name, text));
        assert_eq!(seen(&project), seen(&scanned(&files)), "after {name} became {text}");
    }
    FILES.iter().for_each(|(name, text)| project.write(name, text));
    assert_eq!(seen(&project), first);
}

#[test]
fn a_scan_counts_what_an_edit_added() {
    let (project, fresh) = (scanned(&FILES), scanned(&[&FILES[..], &EDITS[..1]].concat()));
    project.write(EDITS[0].0, EDITS[0].1);
    let (reply, expected) = (project.json("scan"), fresh.json("scan"));
    assert_eq!((&reply["units"], &reply["edges"]), (&expected["units"], &expected["edges"]));
    assert_eq!((reply["parsed"].as_u64(), reply["units"].is_u64()), (Some(1), true));
    assert_eq!(project.json("status")["scanned"], fresh.json("status")["scanned"]);
}
