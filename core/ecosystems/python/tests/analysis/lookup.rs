//! Which unit a line or a name of a trace stands for, and which tests a file has.

use testwake_ecosystem_python::analysis::extract;

#[test]
fn a_line_belongs_to_a_body_a_declaration_or_a_statement() {
    let facts = extract(
        b"import os
SQUARE = lambda n: n * n
@mark(lambda: 1)
def outer():
    def inner(): pass
class TestCart:
    size = 1
    @mark(2)
    def test_a(self): pass
",
    );
    assert_eq!(facts.code_at(2, true), ["SQUARE"]);
    assert_eq!(facts.code_at(3, true), ["outer(declaration)"]);
    assert_eq!(facts.code_at(3, false), ["outer"]);
    assert_eq!(facts.code_at(5, false), ["outer"]);
    assert_eq!(facts.code_at(8, false), ["TestCart.test_a"]);
    assert_eq!(facts.statements_at(7), ["TestCart"]);
    assert_eq!(facts.statements_at(8), ["TestCart.test_a(declaration)"]);
    assert_eq!(facts.statements_at(99), ["<module>"]);
    assert_eq!([1, 2].map(|line| facts.imports_at(line)), [true, false]);
}

#[test]
fn a_name_reads_its_binding_even_if_it_is_absent() {
    let facts = extract(b"import os\nX = 1\ndef f(): pass\n");
    assert_eq!(facts.binding("X"), ["X"]);
    assert_eq!(facts.binding("f"), ["f(declaration)"]);
    assert_eq!(facts.binding("os"), ["os", "os(contents)"]);
    assert_eq!(facts.binding("absent"), ["absent", "absent(contents)"]);
    assert_eq!(extract(b"def (").binding("X"), ["<module>"]);
}

#[test]
fn tests_are_found_by_pytests_default_rules() {
    let facts = extract(
        b"def test_plain(): pass
def test_given(db): pass
def helper(): pass
@fixture
def test_data(): pass
class TestCart:
    def test_a(self): pass
class Old(unittest.TestCase):
    def test_b(self, n): pass
class Mixin:
    def test_c(self): pass
",
    );
    let expected = [
        ("Old.test_b", true),
        ("TestCart.test_a", false),
        ("test_given", true),
        ("test_plain", false),
    ];
    assert_eq!(facts.tests(), expected);
}

#[test]
fn a_test_is_only_ruled_out_if_nothing_could_supply_it() {
    for (source, test, is_lacking) in [
        ("def test_b(): pass", "test_a", true),
        ("class TestC: pass", "TestC.test_a", true),
        ("def test_a(): pass", "test_a", false),
        ("from shared import *", "test_a", false),
        ("X = globals().update(make())", "test_a", false),
        ("class TestC(Base): pass", "TestC.test_a", false),
        ("def (", "test_a", false),
    ] {
        assert_eq!(extract(source.as_bytes()).lacks_test(test), is_lacking, "{source}");
    }
}
