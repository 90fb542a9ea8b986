//! From bytes to syntax: layout, encodings, and files that cannot be analysed.

use testwake_ecosystem_python::analysis::{Source, extract, link};

use crate::{check, check_fingerprints};

fn units(bytes: &[u8]) -> Vec<(String, u64)> {
    let facts = extract(bytes);
    assert_eq!(facts.error, None);
    link(&[Source { path: "m.py", facts: &facts }]).files.remove(0).units
}

#[test]
fn layout_comments_quotes_and_brackets_change_nothing() {
    for fixture in [
        "def f(a,b):«¦  # adds\n\n» return a+b",
        "X = «'a'¦\"a\"»",
        "X = «[1, 2]¦[\n    1,\n    (2),\n]»",
        "def f(): return 1\n«¦\n\n»def g(): return 2",
    ] {
        check_fingerprints(fixture, &[]);
    }
}

#[test]
fn the_same_text_in_another_encoding_has_the_same_fingerprints() {
    let expected = units("X = '''é\n'''\n".as_bytes());
    assert_eq!(units("\u{feff}X = '''é\r\n'''\r\n".as_bytes()), expected);
    assert_eq!(units(b"# coding: latin-1\nX = '''\xe9\n'''\n"), expected);
    assert_eq!(units(b"#!/bin/python\n# -*- coding: cp1252 -*-\nX = '''\xe9\n'''\n"), expected);
    assert_ne!(units("# coding: latin-1\nX = '''é\n'''\n".as_bytes()), expected);
}

#[test]
fn a_file_that_cannot_be_analysed_says_why() {
    let deep = format!("X = {}1", "1 + ".repeat(20_000));
    for (bytes, why) in [
        (&b"X = 1\ndef f(:\n"[..], "line 2: "),
        (b"X = '\xe9'", "not in UTF-8"),
        (b"# coding: klingon\n", "known encoding"),
        (deep.as_bytes(), "nests too deeply"),
    ] {
        let error = extract(bytes).error.unwrap();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn any_edit_of_such_a_file_reaches_its_users() {
    check(
        "
        from broken import price
        def total(): return price()
        -- broken.py --
        def price(: «# a¦# b»
        -- other.py --
        def alone(): return 1",
        "+total, +<import>, -other.py::alone",
    );
}

#[test]
fn code_that_reads_line_numbers_depends_on_the_bytes() {
    check(
        "
        import sys«¦  # a comment»
        def here(): return sys._getframe().f_lineno
        def other(): return 1",
        "+here, -other",
    );
}
