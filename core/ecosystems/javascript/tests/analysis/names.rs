//! Names through barrels, namespaces and CommonJS.

use crate::check;

const LIBRARY: &str = "
    -- ja.js --
    export default { yes: «'hai'¦'ee'» };
    -- en.js --
    export default { yes: 'yes' };
    -- locales.js --
    export { default as ja } from './ja.js';
    export { default as en } from './en.js';
    -- core.js --
    export * as locales from './locales.js';
    export const version = 1;
    -- external.js --
    export * from './core.js';
    -- index.js --
    import * as z from './external.js';
    export { z };
    export default z;";

#[test]
fn a_path_goes_through_namespaces_and_aliases() {
    for (import, root) in [
        ("import { z } from './index.js';", "z"),
        ("import z from './index.js';", "z"),
        ("import * as ns from './index.js'; const z = ns.z;", "z"),
        ("const { z } = require('./index.js');", "z"),
        ("", "(await import('./index.js')).z"),
        ("", "require('./index')['default']"),
    ] {
        let fixture = format!(
            "{LIBRARY}
            -- t.js --
            {import}
            const ja = async () => {root}.locales.ja, en = async () => {root}.locales.en.yes;
            const any = async (name) => {root}.locales[name], all = async () => keys({root});
            const taken = async () => {{ const {{ en }} = {root}.locales; }};"
        );
        check(&fixture, "+t.js::ja -t.js::en +t.js::any +t.js::all -t.js::taken -t.js::<module>");
        check(&fixture, "-core.js::<code> +core.js::<untraced>");
    }
}

#[test]
fn a_name_that_comes_to_mean_something_else_is_a_change() {
    for barrel in [
        "export { x } from './«a¦b».js'; export * from './a.js'; export * from './b.js';",
        "export { «x¦y» as x } from './a.js';",
        "export * from './a.js'; «¦export const x = 3;»",
        "export * from './a.js'; «¦export * from './b.js';»",
        "export * from './a.js'; «¦export» const x = 3;",
        "const p = 1, q = 2; export { «p¦q» as x };",
        "export { «join¦resolve» as x } from 'node:path';",
    ] {
        let fixture = format!(
            "-- a.js --
            export const x = 1, y = 2;
            -- b.js --
            export const x = 2;
            -- index.js --
            {barrel} export const other = 0;
            -- t.ts --
            import {{ x, other }} from './index.js';
            const f = () => x, g = () => other;"
        );
        check(&fixture, "+t.ts::f -t.ts::g +index.js::<namespace>");
    }
}

#[test]
fn swapping_imported_names_is_a_change() {
    check(
        "-- a.js --
        export const a = 1, b = 2;
        -- t.js --
        import { a as x, b as y, «a¦b» as z } from './a.js';
        const f = () => [x, y, z];",
        "+t.js::f",
    );
}

#[test]
fn circles_of_names_end() {
    check(
        "-- a.js --
        export * from './b.js'; export { x } from './b.js'; export * as self from './a.js';
        import { q } from './b.js'; export const p = q.r, n = «1¦2»;
        -- b.js --
        export * from './a.js'; export { x } from './a.js';
        import { p } from './a.js'; export const q = p.r;
        -- t.js --
        import { x, y, p, self } from './b.js';
        const f = () => [x, y, p], g = () => self.self.n;",
        "+t.js::g",
    );
}

const USER: &str = "
    -- t.js --
    const { a } = require('./lib');
    const lib = require('./lib');
    const f = () => a, g = () => lib.b;
    -- u.js --
    import lib, { b } from './lib';
    const f = () => lib.a, g = () => b;";

#[test]
fn commonjs_exports_are_bindings() {
    for library in [
        "exports.a = «1¦2»; module.exports.b = 3;",
        "const a = «1¦2»; module.exports = { a, b() {} };",
        "module.exports = { ...require('./more'), b: 3 };\n-- more.js --\nexports.a = «1¦2»;",
        "exports.c = «1¦2»; exports.a = function () { return this.c; }; exports.b = 3;",
        "exports.c = «1¦2»; exports.a = () => exports.c; exports.b = 3;",
        "exports.a = «1¦2»; exports.b = 3; if (require.main === module) run();",
    ] {
        let expected = "+t.js::f -t.js::g +u.js::f -u.js::g -t.js::<module>";
        check(&format!("-- lib.js --\n{library}{USER}"), expected);
    }
}

#[test]
fn other_commonjs_reaches_all_loaders() {
    for library in [
        "exports = module.exports = make(); exports.a = «1¦2»;",
        "module.exports = class { «¦m() {}» };",
        "exports.a = 1; exports.a = «1¦2»;",
        "exports.a = «1¦2»; Object.assign(other, exports);",
        "module.exports = { get a() {}, b: «1¦2» };",
        "export const a = «1¦2», b = 1; module.hot?.accept();",
        "exports.a = «1¦2»; wrap(module);",
        "exports.__esModule = true; exports.default = «1¦2»;",
        "«exports.a = 1; module.exports = {};¦module.exports = {}; exports.a = 1;» exports.b = «1¦2»;",
        "«fill(exports); module.exports = {};¦module.exports = {}; fill(exports);»",
    ] {
        check(&format!("-- lib.js --\n{library}{USER}"), "+t.js::<module> +u.js::<module>");
    }
}

#[test]
fn a_mock_depends_on_the_shape_of_its_module_and_on_its_stand_in() {
    for call in ["jest.mock('./db')", "vi.mock('./db')", "vi.mock(import('./db'))"] {
        let test = format!("-- t.js --\n{call};");
        check(
            &format!("-- db.js --\nexport class Db {{ «¦m() {{}}» }}\n{test}"),
            "+t.js::<module>",
        );
        let stand_in = "-- db.js --\nexport {};\n-- «¦__mocks__/db.js» --\nexport {};";
        check(&format!("{stand_in}\n{test}"), "+t.js::<module>");
    }
    check("-- «¦__mocks__/axios.js» --\n1\n-- a.js --\nimport 'axios';", "+a.js::<module>");
}

#[test]
fn the_order_of_exports_reaches_those_that_list_them() {
    let others = "-- b.js --
        export const b = 1, c = 2;
        -- list.js --
        import * as all from './a.js';
        export const list = () => Object.values(all), one = () => all.b;";
    for source in [
        "«export const a = 1; export const b = 2;¦export const b = 2; export const a = 1;»",
        "export { «b, c¦c, b» } from './b.js';",
        "«export const a = 1;¦» export { b } from './b.js'; «¦export const a = 1;»",
        "«export const a = 1;¦» export * from './b.js'; «¦export const a = 1;»",
    ] {
        check(&format!("-- a.js --\n{source}\n{others}"), "+list.js::list -list.js::one");
    }
}

#[test]
fn an_exported_function_reads_its_neighbours_through_this() {
    check(
        "-- a.js --
        export const limit = «1¦2», other = 1;
        export function get() { return this.limit; }
        export function later() { return () => this.limit; }
        export function unrelated() { return this.other; }
        export const table = { limit: 3, get() { return this.limit; } };",
        "+a.js::get +a.js::later.<function> -a.js::unrelated -a.js::table.get",
    );
}

#[test]
fn a_spy_on_an_export_may_miss_one_that_moves_to_a_list() {
    check(
        "-- a.ts --
        «export¦» const rate = () => 1; «¦export { rate };»
        export const price = () => rate(), other = () => 1;",
        "+a.ts::price -a.ts::other -a.ts::<module>",
    );
}
