//! Which file a specifier stands for.

use testwake_ecosystem_javascript::analysis::{Alias, Resolution, Settings};

use crate::{State, check, check_with};

fn importing(specifier: &str, files: &str) -> String {
    format!("{files}\n-- test/t.ts --\nimport {{ x }} from '{specifier}';\nconst f = () => x;")
}

const CHANGED: &str = "-- src/x.ts --\nexport const x = «1¦2»;";
const BY_SYMBOL: &str = "+test/t.ts::f -test/t.ts::<module>";

#[test]
fn manifests_and_links_lead_to_sources() {
    let link = "-- node_modules/money -> src --";
    for (specifier, files) in [
        ("../src/x", String::new()),
        ("../src/x.js", String::new()),
        ("../src", "-- src/index.ts --\nexport * from './x';".into()),
        ("~/x", "-- tsconfig.json --\n{ \"extends\": \"./tsconfig.base.json\" }\n-- tsconfig.base.json --\n// Why.\n{ \"compilerOptions\": { \"paths\": { \"~/*\": [\"./src/*\"] } } }".into()),
        ("x", "-- jsconfig.json --\n{ \"compilerOptions\": { \"baseUrl\": \"src\" } }".into()),
        ("#x", "-- package.json --\n{ \"imports\": { \"#x\": \"./src/x.ts\" } }".into()),
        ("me/x", "-- package.json --\n{ \"name\": \"me\", \"exports\": { \"./x\": \"./src/x.ts\" } }".into()),
        ("money", format!("{link}\n-- src/package.json --\n{{ \"main\": \"x.ts\" }}")),
        ("money", format!("{link}\n-- src/package.json --\n{{ \"exports\": {{ \"require\": \"./x.ts\" }} }}")),
        ("money/x", format!("{link}\n-- tsconfig.json --\n{{ broken")),
    ] {
        check(&importing(specifier, &format!("{CHANGED}\n{files}")), BY_SYMBOL);
    }
}

#[test]
fn the_runner_has_its_own_rules() {
    let aliased = |alias| Resolution { aliases: vec![alias], ..Resolution::default() };
    let replacements = vec!["/project/none/$1".into(), "/project/src/$1".into()];
    let (source, replacement) = ("^@(?!no)/(.*)$".to_owned(), "/project/src/$1".to_owned());
    let exports = r#"{ "name": "me", "exports": { "source": "./src/x.ts", "default": "./o.js" } }"#;
    for (specifier, resolution) in [
        ("@/x", aliased(Alias::Prefix { find: "@".into(), replacement: "/project/src".into() })),
        ("@/x", aliased(Alias::Mapper { source: source.clone(), replacements })),
        ("@/x", aliased(Alias::Pattern { source, flags: "i".into(), replacement })),
        ("x", Resolution { modules: vec!["/project/src".into()], ..Resolution::default() }),
        ("x", Resolution { modules: vec!["src".into()], ..Resolution::default() }),
        ("me", Resolution { conditions: vec!["source".into()], ..Resolution::default() }),
    ] {
        let settings = Settings { resolutions: vec![resolution], ..Settings::default() };
        let files = format!("{CHANGED}\n-- package.json --\n{exports}");
        check_with(&settings, &importing(specifier, &files), BY_SYMBOL);
    }
}

#[test]
fn finding_another_file_is_a_change() {
    let both = "-- a/index.ts --\nexport const x = 1;\n-- b.ts --\nexport const x = 1;";
    for (specifier, files) in [
        ("../a", "-- «¦a.ts» --\nexport const x = 1;"),
        ("#x", "-- package.json --\n{ \"imports\": { \"#x\": \"./«a/index¦b».ts\" } }"),
        (
            "x",
            "-- tsconfig.json --\n{ \"compilerOptions\": { \"paths\": { \"«x¦y»\": [\"./b\"] } } }",
        ),
    ] {
        check(
            &importing(specifier, &format!("{both}\n{files}")),
            "+test/t.ts::f +test/t.ts::<module>",
        );
    }
}

#[test]
fn the_type_of_a_package_counts_and_its_other_fields_do_not() {
    let source = "-- src/a.js --\nexports.a = 1;\n-- package.json --";
    check(&format!("{source}\n{{ «¦\"type\": \"module\"» }}"), "+src/a.js::<module>");
    check(&format!("{source}\n{{ \"version\": \"«1¦2».0.0\" }}"), "free");
}

#[test]
fn what_is_not_in_the_tree_is_a_package() {
    let fixture = "-- a.ts --
        import 'zod/v4'; import '@scope/name/deep'; import 'fs'; import 'node:os';
        import type { T } from 'types-only'; import '@/unknown';";
    let state = State::of(fixture, 0, &Settings::default());
    assert_eq!(state.linked.packages, ["@scope/name", "zod"]);
    assert!(state.linked.ids.iter().any(|it| it == "<package>::zod"));
    assert_eq!(state.linked.files[0].computed, [""]);
}
