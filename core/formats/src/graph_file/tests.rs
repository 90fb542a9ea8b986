use super::*;

fn written(graph: &GraphFile) -> String {
    let mut bytes = Vec::new();
    graph.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// A file with these keys beside its version, and `'` for `"`.
fn file(keys: &str) -> String {
    format!("{{'version': 1,\n{keys}}}").replace('\'', "\"")
}

#[track_caller]
fn rejects(text: &str, expected: &str) {
    let message = parse(text).unwrap_err().replace('"', "'");
    assert!(message.contains(expected), "{message}");
}

#[test]
fn defaults_are_filled_in_and_lists_come_in_any_order() {
    let text = r#"{
        "edges": [{"from": "t", "to": "b.c::\"é\"", "origin": "runtime"},
                  {"to": "a.c", "from": "b.c::\"\u00e9\"", "confidence": 0.9, "distance": 2.0},
                  {"from": "t", "to": "b.c::\"é\"", "origin": "manual", "distance": -0.0}],
        "tests": [{"id": "t", "duration": 1.5, "always_run": true}, {"id": "u", "duration": null}],
        "units": [{"id": "a.c", "component": "core"}, {"id": "b.c::\"é\""}],
        "version": 1}"#;
    let graph = parse(text).unwrap();
    assert!(matches!(graph.units[0].id, Cow::Borrowed(_)));
    let expected = r#"{"version": 1,
 "units": [
  {"id": "a.c", "component": "core"},
  {"id": "b.c::\"é\"", "component": "default"}
 ],
 "tests": [
  {"id": "t", "component": "default", "duration": 1.5, "always_run": true},
  {"id": "u", "component": "default", "always_run": false}
 ],
 "edges": [
  {"from": "t", "to": "b.c::\"é\"", "origin": "runtime", "confidence": 1, "distance": 1},
  {"from": "b.c::\"é\"", "to": "a.c", "origin": "static", "confidence": 0.9, "distance": 2},
  {"from": "t", "to": "b.c::\"é\"", "origin": "manual", "confidence": 1, "distance": 0}
 ]}
"#;
    assert_eq!(written(&graph), expected);
    assert_eq!(parse(expected).unwrap(), graph);
}

#[test]
fn every_list_may_be_absent() {
    let graph = parse(r#"{"version": 1}"#).unwrap();
    assert_eq!(graph, GraphFile::default());
    assert_eq!(parse(&written(&graph)).unwrap(), graph);
}

#[test]
fn numbers_survive_to_the_last_bit() {
    let fractions = (1..1000).map(|n| 1.0 / f64::from(n));
    let numbers = fractions.chain([0.0, 5e-324, 1e-30, 1e21, f64::MAX]);
    let edge = |distance: f64| Edge {
        from: 0,
        to: 0,
        origin: Origin::Static,
        confidence: distance.min(1.0),
        distance,
    };
    let units = vec![Unit { id: "a".into(), component: "c".into() }];
    let graph = GraphFile { units, tests: vec![], edges: numbers.map(edge).collect() };
    let text = written(&graph);
    let is_exact = parse(&text).is_ok_and(|parsed| parsed == graph);
    assert!(is_exact, "serde_json needs its `float_roundtrip` feature");
}

#[test]
fn only_the_paths_of_units_are_normalized() {
    for (id, expected) in [
        ("./src//a.c", "src/a.c"),
        (r".\.\src\\a.c::x\y//z::w", r"src/a.c::x\y//z::w"),
        (".///a", "a"),
        ("../a", "../a"),
        (".hidden/a", ".hidden/a"),
        ("//pkg:a", "//pkg:a"),
        ("@repo//pkg:a", "@repo//pkg:a"),
    ] {
        assert_eq!(ids::normalize(id), expected);
        assert_eq!(ids::normalize(expected), expected);
    }
    let text = file(
        r"'units': [{'id': 'src\\a.c'}], 'tests': [{'id': './t//x'}],
          'edges': [{'from': './t//x', 'to': './src/a.c'}, {'from': 'src/a.c', 'to': 'src\\a.c'}]",
    );
    let graph = parse(&text).unwrap();
    assert_eq!((&*graph.units[0].id, &*graph.tests[0].id), ("src/a.c", "./t//x"));
    let ends: Vec<_> = graph.edges.iter().map(|edge| (edge.from, edge.to)).collect();
    assert_eq!(ends, [(1, 0), (0, 0)]);
}

#[test]
fn a_bad_file_is_named_as_such() {
    for (text, expected) in [
        (" \n", "the file is empty"),
        ("{}", "'version' is missing"),
        ("[]", "line 1, column 1: invalid type: sequence, expected an object with 'version'"),
        ("units: []", "line 1, column 1: malformed JSON"),
        (r#"{"version": 1} {}"#, "line 1, column 16: malformed JSON: trailing characters"),
        (r#"{"version": 2}"#, "unsupported version 2"),
        (r#"{"units": [{"kind": 1}], "version": 2}"#, "unsupported version 2"),
        (r#"{"version": "1"}"#, "'version' is '1', but must be the number 1"),
        (r#"{"version": 1, "units": [{"id"#, "units[0] at line 1, column 29: malformed JSON: the"),
    ] {
        rejects(text, expected);
    }
}

#[test]
fn a_bad_entry_is_named_with_its_place_and_value() {
    for (keys, expected) in [
        ("'egdes': []", "(valid: version, units, tests, edges); did you mean 'edges'?"),
        ("'edges': [], 'edges': []", "line 2, column 20: the key 'edges' appears twice"),
        ("'units': {}", "expected a list of units"),
        ("'units': ['a.c']", "units[0] at line 2, column 15: invalid type: string 'a.c'"),
        ("'units': [{'id': 'a'},\n{'id': 'b',}]", "units[1] at line 3, column 12: malformed JSON"),
        ("'units': [{}]", "'id' is missing"),
        ("'units': [{'id': ''}]", "'id' is empty"),
        ("'units': [{'id': './'}]", "units[0] at line 2, column 11: the id './' is an empty path"),
        ("'units': [{'id': 7}]", "'id' is 7, but must be a string"),
        ("'units': [{'id': 'a', 'duration': 1}]", "unknown key 'duration' (valid: id, component)"),
        (r"'tests': [{'id': 'a\nb'}]", r"'id' is 'a\nb', but must be free of line breaks"),
        (
            r"'tests': [{'id': 'a\u0000'}]",
            r"'id' is 'a\0', but must be free of line breaks and NUL",
        ),
        ("'tests': [{'id': 'a', 'alwaysRun': true}]", "did you mean 'always_run'?"),
        ("'tests': [{'id': 'a', 'always_run': 'yes'}]", "is 'yes', but must be true or false"),
        ("'tests': [{'id': 'a', 'duration': -1}]", "'duration' is -1, but must be a number of"),
        ("'edges': [{'from': 'a'}]", "'to' is missing"),
        ("'edges': [{'to': ['a']}]", "'to' is a list, but must be a string"),
        ("'edges': [{'origin': 'dynamic'}]", "'dynamic' (valid: static, runtime, manual)"),
        ("'edges': [{'confidence': 1.5}]", "edges[0] at line 2, column 29: 'confidence' is 1.5"),
        ("'edges': [{'confidence': -0.1}]", "is -0.1, but must be a number from 0 to 1"),
        ("'edges': [{'distance': -2}]", "'distance' is -2, but must be a number, 0 or more"),
        ("'edges': [{'distance': 1e999}]", "number out of range"),
    ] {
        rejects(&file(keys), expected);
    }
}

#[test]
fn a_dangling_edge_is_named_with_a_near_id() {
    let nodes = "'units': [{'id': 'src/parse.c'}], 'tests': [{'id': 't'}]";
    let with = |edge| file(&format!("'edges': [{{'from': 't', 'to': 't'}},\n    {edge}], {nodes}"));
    rejects(
        &with("{'from': 't', 'to': 'src/prase.c'}"),
        "edges[1] at line 3, column 5: dangling edge: 'to' is 'src/prase.c', which is no unit or \
         test; did you mean 'src/parse.c'?",
    );
    rejects(&with("{'from': 'other', 'to': 't'}"), "'other', which is no unit or test; add it");
    rejects(&with("{'from': './t', 'to': 't'}"), "'from' is './t'");
}

#[test]
fn a_duplicate_id_is_named_with_both_places() {
    rejects(
        &file("'units': [{'id': 'a'},\n{'id': './a'}]"),
        "units[1] at line 3, column 1: duplicate id 'a', also in units[0] at line 2, column 11",
    );
    rejects(&file("'tests': [{'id': 'a'}, {'id': 'a'}]"), "tests[1] at line 2, column 24: dup");
    for (unit, test) in [("a", "a"), ("./a", "a"), ("./a", "./a")] {
        let text = file(&format!("'units': [{{'id': '{unit}'}}], 'tests': [{{'id': '{test}'}}]"));
        rejects(&text, "either a unit or a test");
    }
}
