//! Types are free until something checks or emits them.

use testwake_ecosystem_javascript::analysis::Settings;

use crate::{check, check_with};

#[test]
fn types_are_free() {
    for source in [
        "export function f«¦<T>»(«¦this: T, »a«¦?: T»)«¦: T» { return (a«¦! as T»)«¦ satisfies T»; }",
        "«¦export interface I {} export type T = 1; declare const g: 1;» export const f = () => g;",
        "«¦function f(a: 1): 1;» function f(a) { «¦type L = 1;» return g«¦<1>»(a); }",
        "export «¦abstract» class C «¦implements I» { «¦private» a«¦: 1» = 1; «¦abstract m(): 1; declare b: 1;» }",
        "export {}; «¦import type { T } from './b'; export type { U } from './b';»",
        "export {}; «¦import { T } from './b'; type U = typeof T;»",
        "import { «¦type T, »b } from './b'; export const a«¦: T» = b;",
        "«¦interface I {} namespace N { export type T = 1; }» const a = 1; export { a«¦, I» };",
        "«¦export type a = 1;» export const a = 1;",
    ] {
        check(&format!("-- a.ts --\n{source}\n-- b.ts --\nexport const b = run();"), "free");
    }
}

#[test]
fn what_compiles_to_code_is_not_a_type() {
    check("-- a.ts --\nclass C { constructor(«¦private» a) {} }", "+a.ts::C.constructor");
    check("-- a.ts --\nclass C { «¦declare» a: 1; }", "+a.ts::C");
    check(
        "-- tsconfig.json --
        { \"compilerOptions\": { \"verbatimModuleSyntax\": true } }
        -- a.ts --
        import «type { T }¦{ type T }» from './b';
        -- b.ts --
        run();",
        "+a.ts::<module>",
    );
}

#[test]
fn checked_types_reach_all_that_could_see_them() {
    let settings = Settings { checks_types: true, ..Settings::default() };
    for files in [
        "-- a.ts --\nexport const f = (a: «1¦2») => a;",
        "-- a.ts --\nexport const f = () => {\n«¦// @ts-expect-error»\n};",
        "-- a.ts --\nimport type { T } from './b';\n-- b.ts --\nexport type T = «1¦2»;",
        "-- a.ts --\nexport type U = import('./b').T;\n-- b.ts --\nexport type T = «1¦2»;",
        "-- a.ts --\nexport {};\n-- globals.d.ts --\ndeclare const g: «1¦2»;",
        "-- a.ts --\nexport {};\n-- «¦b.ts» --\nexport {}; declare global { var g: 1; }",
    ] {
        check_with(&settings, files, "+a.ts::<module>");
    }
    check_with(&settings, "-- a.ts --\n«¦// Why.\n»export type T = 1;", "free");
    let apart = "-- a.ts --\nexport {};\n-- b.ts --\nexport type T = «1¦2»;";
    check_with(&settings, apart, "-a.ts::<module>");
}

#[test]
fn tests_of_types_leave_other_tests_alone() {
    let settings = Settings { type_tests: true, ..Settings::default() };
    check_with(&settings, "-- a.ts --\nexport type T = «1¦2»;", "+a.ts::<types> -a.ts::<code>");
}

#[test]
fn decorators_see_emitted_types() {
    let options =
        "-- tsconfig.json --\n{ \"compilerOptions\": { \"emitDecoratorMetadata\": true } }";
    for files in [
        "-- a.ts --\n@Injectable() export class C { constructor(a: «String¦Number») {} }",
        "-- a.ts --\nimport { B } from './b';\nexport class C { @Column() b: B; }
        -- b.ts --\nexport «interface¦class» B {}",
        "-- a.ts --\nimport «¦type» { B } from './b';\n@Injectable() class C { constructor(b: B) {} }
        -- b.ts --\nexport class B {}",
        "-- a.ts --\nimport type { K } from './b';\ntype L = K;\nclass C { @Column() k: L; }
        -- b.ts --\nexport type { K } from './c';\n-- c.ts --\nexport type K = «number¦string»;",
        "-- a.ts --\nexport class C { @Column() k: import('./b').K; }
        -- b.ts --\nexport type K = «number¦string»;",
    ] {
        check(files, "-a.ts::<module>");
        check(&format!("{options}\n{files}"), "+a.ts::<module>");
    }
    let inside = "-- a.ts --\n@Injectable() export class C { m() { let a: «1¦2»; } }";
    check(&format!("{options}\n{inside}"), "-a.ts::<code>");
    let injected =
        "-- a.ts --\nimport { B } from './b';\n@Injectable() class C { constructor(b: B) {} }
        -- b.ts --\nexport class B { m() { return «1¦2»; } }";
    check(&format!("{options}\n{injected}"), "-a.ts::<module>");
}

#[test]
fn types_that_a_runner_may_reject_reach_every_loader() {
    let babel = Settings { uses_babel: true, ..Settings::default() };
    check_with(&babel, "-- a.ts --\nexport class A { «¦declare x: number;» }", "+a.ts::<module>");
    check("-- a.ts --\nexport const f = (x: unknown) => «x¦(<number>x)»;", "+a.ts::<module>");
}

#[test]
fn an_import_that_loses_its_last_use_may_be_dropped() {
    let fixture = "
        -- effect.ts --
        console.log(1); export class Effect {}
        -- a.ts --
        import { Effect } from './effect.ts';
        export const make = (it: Effect) => «new Effect()¦it»;";
    let settings = Settings { strict_imports: true, ..Settings::default() };
    check_with(&settings, fixture, "+a.ts::<module>");
}
