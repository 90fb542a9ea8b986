//! What reaches every test that loads a module.

use testwake_ecosystem_javascript::analysis::Settings;

use crate::{check, check_with};

const LOADER: &str = "-- app.js --\nimport './a.js';";

#[test]
fn whatever_may_fail_or_have_an_effect_reaches_all_loaders() {
    for source in [
        "globalThis.answer = «42¦41»;",
        "export const x = make(«1¦2»);",
        "const n = «1¦2»; register(n);",
        "function setup() { «a¦b»(); } setup();",
        "export const x = «1¦missing»;",
        "const o = «{ a: {} }¦{}»; export const x = o.a.b;",
        "const o = «{}¦null»; export const x = o.a;",
        "const o = null; export const x = «false¦true» ? o.a : 1;",
        "«const a = 1; const b = a;¦const b = a; const a = 1;»",
        "const f = () => a; «const a = 1; f();¦f(); const a = 1;»",
        "«a(); b();¦b(); a();»",
        "«class B {}¦const B = 1;» export class C extends B {}",
        "export class C { static { «a¦b»(); } }",
        "export class C { «¦@mark» m() {} }",
        "const o = {}; export const x = «o¦Object.freeze(o)»;",
        "export const { a, b = «1¦2» } = config;",
        "var a = 1; var a = «2¦3»;",
        "«¦'use strict';» var a;",
        "«¦/** @jest-environment jsdom */» export const a = 1;",
        "export const f = () => «1¦import.meta.url»;",
        "export const f = () => «1¦(»;",
        "export const f = () => { let a; «¦let a;» };",
        "export const f = () => /«a¦(»/;",
        "«¦import './gone.js';» export const a = 1;",
        "«¦import 'left-pad';» export const a = 1;",
        "const unit = «1¦1n»; export const x = 5 * unit;",
        "const unit = «1¦1n», twice = unit + unit; export const x = twice / 2;",
        "const unit = «-1¦-1n»; export const x = Math.max(unit, 0);",
        "const key = «'a'¦Symbol()»; export const x = `${key}:read`;",
        "const o = { key: «'a'¦Symbol()» }; export const x = o.key + ':read';",
        "export const x = `${«'a'¦Symbol.iterator»}`;",
        "exports.a = 1; «¦const __dirname = '/srv';»",
        "exports.a = 1; «var¦const» module = {};",
        "export const a = 1; «¦export const Object = 1;»",
        "export const a = 1; «¦export function then() {}»",
        "import { readFile } from 'node:fs/«promises¦promise»';",
        "«¦import { DatabaseSync } from 'node:sqlite';» export const a = 1;",
        "export class C { «¦static name = 'c';» }",
        "class B { static get table() {} } export class C extends B { «¦static table = 1;» }",
        "class B { «¦static get table() {}» } export class C extends B { static table = 1; }",
    ] {
        check(&format!("-- a.js --\n{source}\n{LOADER}"), "+app.js::<module>");
    }
}

#[test]
fn a_deleted_module_or_export_fails_its_importers() {
    check(&format!("-- «a.js¦» --\nexport const a = 1;\n{LOADER}"), "+app.js::<module>");
    check(
        "-- a.js --
        export const «a¦b» = 1;
        -- app.js --
        import { a } from './a.js';",
        "+app.js::<module>",
    );
}

#[test]
fn importing_a_module_that_does_nothing_is_free() {
    let barrel = "-- index.js --\nexport const a = 1; «¦export * from './b.js';»\n-- b.js --";
    check(&format!("{barrel}\nexport const b = () => a();"), "-index.js::<module>");
    check(&format!("{barrel}\nexport const b = a();"), "+index.js::<module>");
    let awaited =
        "-- b.js --\nexport {};\n-- a.js --\nexport const b = «1¦await import('./b.js')»;";
    check(awaited, "+a.js::<module>");
    check(&format!("{barrel}\nimport './index.js';"), "+index.js::<module>");
}

#[test]
fn the_order_of_imports_counts_if_one_reads_what_another_may_set() {
    check(
        "-- env.js --
        process.env.MODE = 'test'; export {};
        -- config.js --
        export const mode = process.env.MODE;
        -- app.js --
        «import './env.js'; import './config.js';¦import './config.js'; import './env.js';»",
        "+app.js::<module>",
    );
}

#[test]
fn reading_an_import_in_a_cycle_may_fail() {
    check(
        "-- a.js --
        import './b.js';
        export const a = 1;
        -- b.js --
        import { a } from './a.js';
        export const b = «1¦a»;",
        "+a.js::<module>",
    );
}

#[test]
fn an_import_may_not_pass_one_that_can_lead_back() {
    let members = "-- base.js --
        export class Base {}
        -- admin.js --
        import { Base } from './index.js';
        export class Admin extends Base {}
        -- Admin.vue --
        <script/>
        -- index.js --";
    let base = "export * from './base.js';";
    for other in ["export * from './admin.js';", "export { default } from './Admin.vue';"] {
        check(&format!("{members}\n«{base} {other}¦{other} {base}»"), "+index.js::<module>");
    }
    let first = "-- new.js --\nexport const b = 1;";
    let barrel = format!("«¦export * from './new.js';» {base} export * from './admin.js';");
    check(&format!("{first}\n{members}\n{barrel}"), "-index.js::<module>");
}

#[test]
fn arithmetic_on_an_import_fails_only_if_that_is_no_plain_value() {
    let user = "-- a.js --\nimport { unit } from './units.js'; export const max = `${5 * unit}`;";
    for (value, sign) in [
        ("«1¦1n»", '+'),
        ("«1¦2»", '-'),
        ("«1¦2» * 1000", '-'),
        ("Number(process.env.UNIT ?? «1¦2»)", '-'),
    ] {
        let fixture = format!("-- units.js --\nexport const unit = {value};\n{user}");
        check(&fixture, &format!("+a.js::max {sign}a.js::<module>"));
    }
}

#[test]
fn typescript_that_a_compiler_rejects_reaches_all_loaders() {
    let neighbour = "-- b.ts --\nexport const b = 1; export declare const enum E { A }";
    for source in [
        "«const old = 1;¦» export { old };",
        "«interface Old {}¦» export type { Old };",
        "export { b } from './b'; «¦export { b } from './b';»",
        "export const a = 1; «¦export { a };»",
        "class B {} export class C «extends B¦» { override m() {} }",
        "export namespace N { export «const¦let» x = 1; }",
        "«¦import b = require('./b');» export const a = 1;",
        "import { E } from './b'; export const f = () => E.A; «¦export const x = E.A;»",
        "«import { b } from './b';¦» export const x = b + 1; «¦import { b } from './b';»",
        "«import { b } from './b';¦» use(b); «¦import { b } from './b';»",
    ] {
        check(&format!("-- a.ts --\n{source}\n{neighbour}"), "+a.ts::<module>");
    }
}

#[test]
fn a_name_that_two_stars_may_give_fails_the_barrel() {
    let members = "-- dates.js --
        export const format = 1;
        -- money.js --
        export const cents = 1«¦, format = 2»;
        -- index.js --
        export * from './money.js';";
    for (rest, sign) in [
        ("export * from './dates.js';", '+'),
        ("export * from 'left-pad';", '+'),
        ("export * from './dates.js'; export const format = 3;", '-'),
        ("", '-'),
    ] {
        check(&format!("{members} {rest}"), &format!("{sign}index.js::<module>"));
    }
}

#[test]
fn reading_a_module_that_loads_unseen_code_may_be_in_a_cycle() {
    let others = "-- Button.vue --
        <script/>
        -- widgets.js --
        export { default as Button } from './Button.vue';
        -- size.js --
        import { sizes } from './index.js';
        export const usual = «1¦sizes.medium»;
        -- index.js --";
    for (first, sign) in [
        ("export { default as Button } from './Button.vue';", '+'),
        ("export * from './widgets.js';", '+'),
        ("export const all = import.meta.glob('./*.js', { eager: true });", '+'),
        ("start();", '-'),
    ] {
        let fixture = format!("{others}\n{first} export const sizes = {{ medium: 1 }};");
        check(&fixture, &format!("{sign}size.js::<module>"));
    }
}

#[test]
fn commonjs_may_lack_what_a_module_would_have() {
    check(
        "-- limits.js --
        require('./index'); exports.limits = { max: 1 };
        -- index.js --
        module.exports = { ...require('./limits') };
        -- a.js --
        const all = require('./index'); exports.max = «1¦all.limits.max»;",
        "+a.js::<module>",
    );
    check(
        "-- config.js --
        module.exports = { port: 1 };
        -- a.js --
        const config = require('./config')«¦.default»; exports.port = config.port;",
        "+a.js::<module>",
    );
}

#[test]
fn a_module_that_keeps_what_a_test_may_replace_must_load_in_its_turn() {
    let others = "-- mailer.js --
        export function send() {}
        -- users.js --
        «¦import './signup.js';» export {};
        -- signup.js --
        import { send } from './mailer.js';";
    for (source, sign) in [
        ("export const tools = { send };", '+'),
        ("export class Day extends Date {}", '+'),
        ("export const signup = () => send();", '-'),
    ] {
        check(&format!("{others} {source}"), &format!("{sign}users.js::<module>"));
    }
}

#[test]
fn node_rejects_a_name_that_its_own_modules_lack() {
    let fixture = "-- a.js --\nimport { «join¦joint» } from 'node:path';";
    check(fixture, "free");
    let strict = Settings { strict_imports: true, ..Settings::default() };
    check_with(&strict, fixture, "+a.js::<module>");
}

#[test]
fn other_files_count_whole() {
    for import in ["data.json", "look.css", "View.vue", "text.js?raw"] {
        let path = import.trim_end_matches("?raw");
        let fixture = format!("-- {path} --\n1« ¦;»\n-- a.js --\nimport x from './{import}';");
        check(&format!("{fixture}\n{LOADER}"), "+app.js::<module>");
    }
}

#[test]
fn a_lazy_import_reaches_the_function_that_makes_it() {
    check(
        "-- a.js --
        start(«1¦2»);
        -- b.js --
        export const f = () => import('./a.js'), g = () => { require('./a.js'); }, h = () => 1;",
        "+b.js::f +b.js::g -b.js::h -b.js::<module>",
    );
}

#[test]
fn a_computed_import_depends_on_which_files_there_are() {
    check(
        "-- «¦locales/de.js» --
        export const yes = 'ja';
        -- a.js --
        export const one = (code) => import(`./locales/${code}.js`);
        export const all = () => import.meta.glob('./locales/*.js');
        export const other = (name) => require('./themes/' + name);",
        "+a.js::one +a.js::all -a.js::other",
    );
}

#[test]
fn code_that_ran_without_a_trace_depends_on_all_that_it_imports() {
    check(
        "-- helper.js --
        exports.Tool = class { use() { return «1¦2»; } };
        -- jest.config.js --
        module.exports = () => new (require('./helper').Tool)().use();",
        "+jest.config.js::<untraced> -jest.config.js::<code>",
    );
}

#[test]
fn a_file_that_does_not_parse_is_one_unit() {
    check(
        "-- broken.js --
        export const a = (; // «1¦2»
        -- app.js --
        import { a } from './broken.js';",
        "+app.js::<module> +broken.js::<code> +broken.js::<namespace>",
    );
}

#[test]
fn what_a_mock_could_break_reaches_the_modules_imports() {
    let mocked = "-- b.js --\nexport const b = { c: 1 }; export const f = () => 1;";
    for source in [
        "«¦import { f } from './b.js';» export const a = 1;",
        "import { b } from './b.js'; export const a = «1¦b.c»;",
        "import { f } from './b.js'; export const a = { «¦f» };",
        "import * as all from './b.js'; const b = all.b; export const a = «1¦b.c»;",
        "export { «f¦b» as a } from './b.js';",
    ] {
        check(&format!("-- a.js --\n{source}\n{mocked}"), "+a.js::<imports> -a.js::<module>");
    }
    let later = "import { b«¦, f» } from './b.js'; export const a = () => «b¦f()»;";
    check(&format!("-- a.js --\n{later}\n{mocked}"), "-a.js::<imports>");
}
