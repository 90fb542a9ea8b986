//! Hard sources, and the lookups that traces need.

use testwake_ecosystem_javascript::analysis::{Position, Settings, is_test_file, unseen_loads};

use crate::{State, extract};

/// The symbols for the position of `‸`.
fn code_at(marked: &str) -> Option<String> {
    let before = &marked[..marked.find('‸').unwrap()];
    let column = before.rsplit('\n').next().unwrap().encode_utf16().count() as u32;
    let at = Position { line: before.split('\n').count() as u32, column };
    extract("a.ts", &marked.replace('‸', "")).code_at(at).map(|it| it.join(" "))
}

#[test]
fn a_position_names_its_function() {
    for (marked, expected) in [
        ("export ‸function f() {}\nfunction g() {}", "f"),
        ("const s = '😀😀😀😀😀😀😀😀', f = ‸() => 1, g = () => 2;", "f"),
        ("const f = () => 1, g = (‸a) => 2;", "g"),
        ("class C {\n  a() {}\n  static ‸b() {}\n}", "C.b"),
        ("const o = { a() {}, ‸get b() {} };", "o.b"),
        ("module.exports = { a() {}, ‸b() {} };", "b"),
        ("const x = ‸function () {}.call();", "x.<function>"),
        ("exports.a = ‸function () {};", "a"),
        ("A.prototype.m = ‸function () {};", "A.prototype.m"),
        ("test('a: b', () => {\n  xs.map(‸(x) => x);\n});", "test('a  b').map()"),
        ("run(() => 1);\r\nrun(‸() => 2);", "run()#2"),
        ("class C {\n  ‸a = 1;\n  m() {}\n}", "C"),
        ("‸class C {\n  m() {}\n}", "C"),
    ] {
        assert_eq!(code_at(marked).as_deref(), Some(expected), "{marked}");
    }
}

#[test]
fn a_position_that_is_off_names_the_functions_around_it() {
    for (marked, expected) in [
        ("‸export const f =\n  () => 1;\nconst g = () => 2;", "f"),
        ("‸  const f = () => 1, g = () => 2;", "f g"),
        ("function f() {\n  run‸(\n    () => 1);\n}", "f f.run()"),
        ("const f = ‸(a) => (b) => 1;", "f f.<function>"),
        ("‸export { a } from './a';\nconst g = () => 2;", "<module>"),
    ] {
        assert_eq!(code_at(marked).as_deref(), Some(expected), "{marked}");
    }
}

#[test]
fn some_positions_tell_nothing() {
    let minified = format!("‸x = [{}];", "() => 1, ".repeat(50));
    for marked in ["// ‸Why.\nconst f = () => 1;", "f();\n\n‸", "const f = ‸(;", &minified] {
        assert_eq!(code_at(marked), None, "{marked}");
    }
    assert_eq!(code_at("'\u{2028}';\nconst f = ‸() => 1;"), None);
}

#[test]
fn deep_nesting_never_overflows_the_stack() {
    for (open, close) in [
        ("[", "]"),
        ("(", ")"),
        ("({a:", "})"),
        ("`${", "}`"),
        ("!", ""),
        ("a=>", ""),
        ("", "+1"),
        ("", ".a"),
        ("f(')',", ")"),
        ("<a>{", "}</a>"),
    ] {
        let text = format!("x = {}a{};", open.repeat(5_000), close.repeat(5_000));
        let error = extract("a.js", &text).error;
        assert!(open == "(" || error.is_some_and(|it| it.contains("deep")), "{open}{close}");
    }
    for open in ["{", "(", "["] {
        assert!(extract("a.ts", &open.repeat(100_000)).error.is_some());
        assert!(extract("a.ts", &format!("type T = {}", open.repeat(100_000))).error.is_some());
    }
    assert!(extract("a.js", &"a+b;".repeat(200_000)).error.unwrap().contains("too large"));
}

#[test]
fn an_error_names_its_line() {
    assert!(extract("a.js", "a;\nlet b = ;").error.unwrap().starts_with("line 2: "));
}

#[test]
fn a_load_is_unseen_unless_an_import_explains_it() {
    for (test, expected) in [
        ("import './a.js'; import './l/b.js'; import 'zod';", "t.js"),
        ("import './a.js';", "l/b.js t.js"),
        ("import './a.js'; import './l/b.js'; import(`./l/${x}`);", "l/b.js t.js"),
        ("import './a.js'; import './l/b.js'; require(x);", "a.js l/b.js t.js"),
        ("import './a.js'; import './l/b.js'; import 'alias';", "a.js l/b.js t.js"),
        ("import './a.js'; import './l/b.js'; import './V.vue';", "a.js l/b.js t.js V.vue"),
    ] {
        let fixture = format!("-- a.js --\n1\n-- l/b.js --\n1\n-- V.vue --\n1\n-- t.js --\n{test}");
        let state = State::of(&fixture, 0, &Settings::default());
        let paths = state.facts.keys().map(String::as_str);
        let mut loaded: Vec<_> = paths.zip(state.linked.files.iter().map(Some)).collect();
        loaded.extend(test.contains("V.vue").then_some(("V.vue", None)));
        assert_eq!(unseen_loads(&loaded, &[], |name| name == "zod").join(" "), expected, "{test}");
    }
}

#[test]
fn test_files_are_known_by_name() {
    for path in ["a.test.js", "src/a.spec.tsx", "src/__tests__/a.ts", "test.mjs"] {
        assert!(is_test_file(path), "{path}");
    }
    for path in ["latest.js", "a.test.json", "__tests__/a.d.ts", "test/helper.js"] {
        assert!(!is_test_file(path), "{path}");
    }
}
