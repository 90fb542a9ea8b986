//! Linking a few files again must give what linking all of them gives.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, TestRng, TestRunner};
use testwake_ecosystem_javascript::analysis::{self, Earlier, Facts, LinkedFile, Settings, ids};

use crate::State;

/// What an earlier state has of each of a later one's sources.
struct Before<'a>(Vec<Option<(&'a Facts, &'a LinkedFile)>>);

impl<'a> Before<'a> {
    fn of(old: &'a State, new: &State) -> Self {
        let known: BTreeMap<_, _> =
            old.facts.keys().zip(old.facts.values().zip(&old.linked.files)).collect();
        Self(new.facts.keys().map(|path| known.get(path).copied()).collect())
    }

    fn files(&self) -> Vec<LinkedFile> {
        self.0.iter().map(|it| it.map(|it| it.1.clone()).unwrap_or_default()).collect()
    }
}

impl Earlier for Before<'_> {
    fn lacks(&self, file: u32) -> bool {
        self.0[file as usize].is_none()
    }

    fn facts(&self, file: u32) -> &Facts {
        self.0[file as usize].unwrap().0
    }

    fn units(&self, file: u32) -> &[(String, u64)] {
        self.0[file as usize].map_or(&[], |it| &it.1.units)
    }
}

fn edges(state: &State) -> BTreeSet<(String, String)> {
    let id = |number: u32| state.linked.ids[number as usize].clone();
    state.linked.edges.iter().map(|&(from, to)| (id(from), id(to))).collect()
}

/// Returns how many files were linked again, if it took no whole link.
pub fn check_revision(old: &State, new: &State, settings: &Settings) -> Option<usize> {
    let seen = &old.linked.index.paths;
    let others = |it: &State| {
        let manifests = it.texts.clone().into_iter().filter(|it| analysis::is_manifest(&it.0));
        (manifests.collect::<Vec<_>>(), it.links.clone())
    };
    let none_gone = old.texts.keys().all(|path| new.texts.contains_key(path));
    let none_noticed = new.texts.keys().all(|path| seen.has(path) || !seen.would_notice(path));
    (others(old) == others(new) && none_gone && none_noticed).then_some(())?;
    let before = Before::of(old, new);
    let mut files = before.files();
    let mut pairs = before.0.iter().zip(new.facts.values()).zip(&mut files);
    if pairs
        .all(|((old, new), it)| old.is_some_and(|old| analysis::revise(old.0, new, &mut it.units)))
    {
        assert_eq!((&files, edges(old)), (&new.linked.files, edges(new)));
    }

    let paths: Vec<&str> = new.facts.keys().map(String::as_str).collect();
    let edited = (0..).zip(&new.facts).filter(|(_, it)| old.texts.get(it.0) != new.texts.get(it.0));
    let edits: BTreeMap<u32, &Facts> = edited.map(|(file, it)| (file, it.1)).collect();
    let mut relinked = new.with_project(settings, |project| {
        analysis::relink(&paths, project, &old.linked.index, &before, &edits)
    })?;
    relinked.index.paths.clone_from(&new.linked.index.paths);
    assert_eq!(relinked.index, new.linked.index);

    let mut all = edges(old);
    assert!(relinked.removed.iter().all(|it| all.remove(it)));
    assert!(relinked.added.into_iter().all(|it| all.insert(it)));
    assert_eq!(all, edges(new));

    let (count, mut files) = (relinked.files.len(), before.files());
    relinked.files.into_iter().for_each(|(file, linked)| files[file as usize] = linked);
    for (file, symbol, fingerprint) in relinked.exports {
        files[file as usize].units.push((symbol, fingerprint));
    }
    for (path, file) in paths.iter().zip(&mut files) {
        let is_used = |symbol: &str| all.iter().any(|it| it.1 == ids::unit(path, symbol, ""));
        file.units.retain(|it| !it.0.ends_with(ids::EXPORT) || is_used(&it.0));
        file.units.sort_unstable();
        file.units.dedup();
    }
    assert_eq!(files, new.linked.files);
    Some(count)
}

/// `#` is a number that tells the statement's own names apart, `$` and `%` are names that other
/// statements use too, and `@` is a file.
const MODULE: [&str; 28] = [
    "export const $ = (name) => import(name);",
    "import { % as n# } from './@'; export const $ = n# * 2;",
    "export const $ = 1;",
    "export let $ = Date.now();",
    "export function $() { return %; }",
    "export function $() { return [1].map(() => 2); }",
    "export class $ { constructor() {} %() {} }",
    "export const $ = { %() {}, other: 1 };",
    "export default function () {}",
    "export * from './@';",
    "export * as $ from './@';",
    "export { % as $ } from './@';",
    "import { % as i# } from './@'; export const $ = i#;",
    "import { % as i# } from './@'; export function $() { i#(); }",
    "import { $ as i# } from './@'; function f#() { i#.%(); new i#(); }",
    "import { $ as i# } from './@'; const c# = i#.%;",
    "import { $ as i# } from './@'; class C# extends i# {}",
    "import * as i# from './@'; export const $ = i#.%;",
    "import * as i# from './@'; function f#() { i#.$.%(); }",
    "import * as i# from './@'; function f#(name) { return i#[name]; }",
    "import i# from './@'; function f#() { i#(); }",
    "import type { $ as T# } from './@'; let v#: T#;",
    "import './@';",
    "import d# from './data.json'; export const $ = d#;",
    "import { $ as p# } from 'left-pad'; export { p# as % };",
    "async function f#() { (await import('./@')).$(); }",
    "const own# = () => 1; export { own# as $ };",
    "console.log(1);",
];
const COMMON: [&str; 9] = [
    "exports.$ = 1;",
    "exports.$ = () => exports.%();",
    "exports.$ = require('./@').%;",
    "exports.$ = require('./@');",
    "const r# = require('./@'); exports.$ = function () { return r#.%(); };",
    "const { $: r# } = require('./@'); function f#() { r#.%(); }",
    "function g#() {} module.exports = { $: g# };",
    "module.exports = require('./@');",
    "function f#() { require('./@').$(); }",
];
const FILES: usize = 7;
const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// A template, two names, and how far back the file lies that it names.
type Statement = (usize, usize, usize, usize);

/// The files before `file` are the likeliest to be imported, so that few projects are one cycle.
fn text(file: usize, statements: &[Statement]) -> String {
    let (templates, mut taken) = (if file % 3 == 1 { &COMMON[..] } else { &MODULE }, vec![]);
    let lines = statements.iter().enumerate().filter_map(|(at, &(template, one, other, back))| {
        let (template, name) = (templates[template % templates.len()], NAMES[one]);
        let exported = if template.contains("export default") { "default" } else { name };
        let target = if back < FILES { back } else { back % file.max(1) };
        let is_twice = template.contains("export ") && taken.contains(&exported);
        taken.push(exported);
        (!is_twice && (file > 0 || !template.contains('@') || back < FILES)).then(|| {
            let line = template.replace('$', name).replace('%', NAMES[other]);
            line.replace('#', &at.to_string()).replace('@', &format!("m{target}"))
        })
    });
    let extension = if file % 3 == 1 { "js" } else { "ts" };
    format!("-- m{file}.{extension} --\n// A module.\n{}\n", lines.collect::<Vec<_>>().join("\n"))
}

#[test]
fn random_edits_link_as_the_whole_does() {
    let statement = (0..1000_usize, 0..NAMES.len(), 0..NAMES.len(), 0..20 * FILES);
    let files = prop::collection::vec(prop::collection::vec(statement.clone(), 0..5), FILES);
    let edits = prop::collection::vec((0..FILES, 0..6_usize, any::<bool>(), statement), 1..3);
    let config = Config { cases: 600, failure_persistence: None, ..Config::default() };
    let rng = TestRng::deterministic_rng(config.rng_algorithm);
    let counts = std::cell::RefCell::new(Vec::new());
    let with_new_file = std::cell::Cell::new(0);
    let check = |(files, edits, flags, absent): (Vec<Vec<Statement>>, Vec<_>, [bool; 3], usize)| {
        let [checks_types, strict_imports, resolves_early] = flags;
        let settings =
            Settings { checks_types, strict_imports, resolves_early, ..Settings::default() };
        let mut edited = files.clone();
        for (file, at, replaces, statement) in edits {
            let statements: &mut Vec<Statement> = &mut edited[file];
            let start = statements.len().min(at);
            let end = statements.len().min(start + usize::from(replaces));
            statements.splice(start..end, [statement]);
        }
        let [old, new, smaller] =
            [(&files, FILES), (&edited, FILES), (&files, absent)].map(|(files, absent)| {
                let present = files.iter().enumerate().filter(|it| it.0 != absent);
                let texts = present.map(|(file, it)| text(file, it));
                State::of(&(texts.collect::<String>() + "-- data.json --\n1"), 0, &settings)
            });
        with_new_file
            .update(|count| count + check_revision(&smaller, &new, &settings).iter().count());
        counts.borrow_mut().push(check_revision(&old, &new, &settings));
        counts.borrow_mut().push(check_revision(&new, &old, &settings));
        Ok(())
    };
    let cases = (files, edits, any::<[bool; 3]>(), 0..FILES);
    TestRunner::new_with_rng(config, rng).run(&cases, check).unwrap();
    let share = |wanted: fn(&Option<usize>) -> bool| {
        counts.borrow().iter().filter(|it| wanted(it)).count() as f64 / counts.borrow().len() as f64
    };
    let shares = [share(|it| *it == Some(1)), share(|it| *it > Some(2))];
    assert!(shares.iter().all(|&it| it > 0.1), "too few cases are of one kind: {shares:?}");
    assert!(with_new_file.get() > 100, "too few cases add a file: {with_new_file:?}");
}

#[test]
fn an_edit_that_keeps_the_exports_links_only_its_file() {
    let fixture = "
        -- a.js --
        export const one = 1;
        -- b.js --
        «¦import { one } from './a.js';»
        export function two() { return «2¦[one].map((it) => it * 2)»; }
        -- c.js --
        import { two } from './b.js';
        two();";
    let settings = Settings::default();
    let [old, new] = [0, 1].map(|side| State::of(fixture, side, &settings));
    assert_eq!(check_revision(&old, &new, &settings), Some(1));
}

#[test]
fn a_new_file_is_linked_alone_unless_another_could_have_found_it() {
    let cases = [
        ("src/tax.test.ts", Some(1)),
        ("src/notes.md", Some(0)),
        ("src/tax.js", None),
        ("src/absent/index.ts", None),
        ("src/locales/de.ts", None),
        ("src/__mocks__/tax.ts", None),
        ("src/globals.d.ts", None),
    ];
    for (path, linked) in cases {
        let fixture = format!(
            "-- src/tax.ts --
            export const rate = 1;
            -- src/cart.ts --
            import {{ rate }} from './tax';
            import './absent';
            export const load = (code: string) => import(`./locales/${{code}}.ts`);
            -- «¦{path}» --
            export {{ rate }} from './tax';"
        );
        let settings = Settings::default();
        let [old, new] = [0, 1].map(|side| State::of(&fixture, side, &settings));
        assert_eq!(check_revision(&old, &new, &settings), linked, "{path}");
    }
}

#[test]
fn each_shape_of_an_export_links_its_users_again() {
    let shapes = [
        "export const a = 1;",
        "export let a = 1; function set() { a = 2; }",
        "export const a = {};",
        "export const a = { b() {} };",
        "export const a = { get b() {} };",
        "export const a = () => {};",
        "export function a() {}",
        "export class a {}",
        "export class a { constructor() {} }",
        "export class a { static b() {} }",
        "const own = 1; export { own as a };",
        "export { b as a } from './other.js';",
        "export * as a from './other.js';",
        "export * from './other.js';",
        "export const none = 1;",
    ];
    let settings = Settings::default();
    let states = shapes.map(|shape| {
        let fixture = format!(
            "-- other.js --
            export function a() {{}} export function b() {{}}
            -- shape.js --
            {shape}
            -- barrel.js --
            export * from './shape.js';
            -- user.js --
            import {{ a }} from './barrel.js';
            const early = [a], member = [a.b];
            class Heir extends a {{}}
            function late() {{ a(); a.b(); new a(); }}"
        );
        State::of(&fixture, 0, &settings)
    });
    for (old, new) in states.iter().flat_map(|old| states.iter().map(move |new| (old, new))) {
        assert!(check_revision(old, new, &settings).is_some());
    }
}
