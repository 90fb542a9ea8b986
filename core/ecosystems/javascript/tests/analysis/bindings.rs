//! Units within one file, and what counts as a change to them.

use crate::check;

#[test]
fn layout_comments_and_quotes_are_free() {
    for source in [
        "«function f(a){return 'x'+a}¦// Why.\nfunction f(a,) {\n return (\"x\" + a);\n}»",
        "export const o = «{a: 1, 'b': 0x10, c: c}¦{'a': 1.0, b: 16, c}»; var c;",
        "export const f = «x => x¦(x) => (x)»;«¦;»",
        "export const v = () => «<a b='c'>one two<B></B></a>¦<a b=\"c\">\none\ntwo\n<B />\n</a>»;",
        "«¦import 'node:path';» export const a = 1;",
    ] {
        check(&format!("-- a.js --\n{source}"), "free");
    }
}

#[test]
fn every_difference_in_meaning_changes_a_body() {
    for change in [
        "a «+¦-» b",
        "a «&&¦??» b",
        "«-¦+»a",
        "«a++¦++a»",
        "a «=¦+=» b",
        "a«.¦?.»b",
        "a«¦?.»()",
        "a«¦?.»[0]",
        "«1¦2»",
        "«1¦1n»",
        "«true¦false»",
        "'«a¦b»'",
        "`«a¦b»`",
        "/«a¦b»/",
        "/a/«¦g»",
        "[«¦,»a] = b",
        "let [«a,,b¦,a,b»] = c",
        "for («a;;¦;a;»);",
        "for «¦await »(a of b);",
        "«let¦var» a",
        "yield«¦*» a",
        "if (a) b; «¦else» c",
        "x = {«a¦['a']»: 1}",
        "x = {«get¦async» a() {}}",
        "x = {«__proto__¦__proto__: __proto__»}",
        "«f(a), b¦f(a, b)»",
        "x = class {«¦static» a = 1}",
        "x = class {«a¦#a»}",
        "«'use strict';¦» a",
        "a: b: for (;;) break «a¦b»",
        "x = <a>b«¦ »</a>",
        "x = <«a¦b»/>",
        "«new ¦»A()",
        "x = «¦async» () => 1",
        "x = (a«¦ = 1») => 1",
        "x = function «a¦b»() {}",
        "return«\n¦ »a",
        "«(a?.b).c¦a?.b.c»",
        "let {«a¦[a]»: b} = c",
    ] {
        let fixture = format!("-- a.js --\nasync function* f() {{ {change} }}\nfunction g() {{}}");
        check(&fixture, "+a.js::f -a.js::g -a.js::<module>");
    }
}

#[test]
fn a_body_reaches_its_callers_only() {
    check(
        "-- a.js --
        const factor = () => «2¦3»;
        export const double = (n) => n * factor();
        export const negate = (n) => -n;
        export const table = { double };",
        "+a.js::double -a.js::negate -a.js::table -a.js::<module> -a.js::<namespace> +a.js::<code>",
    );
}

#[test]
fn nested_functions_and_methods_are_units() {
    check(
        "-- a.js --
        export const make = define((it) => { it.min = () => «1¦2»; it.max = () => 9; });
        export class C { constructor() {} a() { return «1¦2»; } b() {} static c() { C.d(); } }
        export const build = () => new C();",
        "+a.js::make.define().it.min -a.js::make.define().it.max -a.js::make.define()
        +a.js::C.a -a.js::C.b -a.js::C -a.js::build -a.js::<module>",
    );
}

#[test]
fn a_function_depends_on_the_code_around_it() {
    check(
        "-- a.js --
        function f() { const n = «1¦2»; const g = () => n; return g; }",
        "+a.js::f.g",
    );
}

#[test]
fn constants_shapes_and_declarations_reach_their_readers() {
    for declaration in [
        "const X = «1¦2»;",
        "const X = Object.freeze({ a: [«1¦2»] });",
        "const Y = { a: «1¦2» }, X = Y.a * 2;",
        "const X = new Map([['a', «1¦2»]]);",
        "const X = process.env.PORT ?? «1¦2»;",
        "class X { «¦m() {}» }",
        "class X extends Error { a = «1¦2»; }",
        "class Y { «¦m() {}» } class X extends Y {}",
        "enum X { A«¦ = 2» }",
        "declare const enum X { A = «1¦2» }",
        "namespace X { export const a = «1¦2»; }",
        "«¦async» function X() {}",
        "function X(a = «1¦2») {}",
        "«¦const X = 1;»",
    ] {
        let fixture = format!("-- a.ts --\n{declaration}\nconst f = () => X;\nconst g = () => 1;");
        let fixture = format!("{fixture}\nenum Present {{}}");
        check(&fixture, "+a.ts::f -a.ts::g -a.ts::<module>");
    }
}

#[test]
fn source_that_is_turned_into_text_counts_whole() {
    for usage in ["f.toString()", "`(${f})()`", "String(f)", "eval('f')"] {
        let fixture = "-- a.js --\nfunction f() { return [].map(() => «1¦2»); }\nconst g = () =>";
        check(&format!("{fixture} {usage};"), "+a.js::g");
    }
}

#[test]
fn an_inner_function_that_runs_elsewhere_counts() {
    for body in [
        "page.evaluate(() => «1¦2»);",
        "const work = () => «1¦2»; new Worker(`(${work})()`, { eval: true });",
        "function work() { «a¦b»(); } send(work.toString());",
    ] {
        check(&format!("-- a.js --\nfunction f() {{ {body} }}"), "+a.js::f -a.js::<module>");
    }
}

#[test]
fn jsx_uses_its_factory_and_components() {
    check(
        "-- h.js --
        export const make = «1¦2»;
        -- ui.js --
        export const Button = 'b', Link = «'a'¦'i'»;
        -- a.jsx --
        /** @jsx make */
        import { make } from './h.js';
        export const A = () => <a />, plain = () => 1;
        -- b.jsx --
        import * as ui from './ui.js';
        export const B = () => <ui.Button></ui.Button>, L = () => <ui.Link />;",
        "+a.jsx::A -a.jsx::plain +b.jsx::L -b.jsx::B",
    );
}
