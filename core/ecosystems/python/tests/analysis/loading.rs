//! What importing a module does, how it can fail, and what pytest reads from it unasked.

use crate::{State, check};

/// `m.py` imports `lib.py`, and has a function that uses nothing of it.
fn importing(lib: &str) -> String {
    format!("import lib\ndef bystander(): pass\n-- lib.py --\n{lib}")
}

#[test]
fn an_effect_reaches_all_that_loads_the_module() {
    for effect in [
        "print(«1¦2»)",
        "import os\nos.environ['A'] = '«1¦2»'",
        "import sys\nsys.path.append('«a¦b»')",
        "import atexit\n@atexit.register\ndef «a¦b»(): pass",
        "from peewee import Model\nclass «A¦B»(Model): pass",
        "«¦import gevent»",
        "def setup():\n import os\n os.chdir('«a¦b»')\nX = setup()",
    ] {
        check(&importing(effect), "+lib.py::<module>, +bystander");
    }
}

#[test]
fn a_statement_that_can_only_fail_reaches_only_the_import() {
    for statement in
        ["X = 1 / «1¦0»", "assert «1¦0»", "class C(«int¦bool»): pass", "from os import «sep¦pes»"]
    {
        check(&importing(statement), "+lib.py::<top level>, +<import>, -bystander");
    }
}

#[test]
fn what_cannot_fail_reaches_neither() {
    for statement in [
        "X = «1¦2»",
        "def f(): return «1¦2»",
        "«¦def new(a=1): pass»",
        "if __name__ == '__main__':\n print(«1¦2»)",
        "if TYPE_CHECKING:\n from os import «sep¦pes»",
    ] {
        check(&importing(statement), "-<import>, -bystander");
    }
}

#[test]
fn the_main_block_is_a_unit() {
    check("def run(): return «1¦2»\nif __name__ == '__main__':\n run()", "+<main>, -<module>");
}

#[test]
fn dropping_an_import_counts_if_the_module_has_effects() {
    let importer = "«import lib¦»\ndef bystander(): pass\n-- lib.py --\n";
    check(&format!("{importer}print(1)"), "+bystander");
    check(&format!("{importer}X = 1"), "-bystander");
}

#[test]
fn a_name_that_goes_breaks_the_import_of_it() {
    check("from lib import X\n-- lib.py --\n«X = 1¦»", "+<import>");
    check("from lib import X\n-- lib.py --\nX = «1¦2»", "-<import>");
}

#[test]
fn a_lazy_import_fails_in_its_function() {
    check(
        "def lazy():\n import lib\ndef other(): pass\n-- lib.py --\nX = 1 / «1¦0»",
        "+lazy, -other, -<import>",
    );
}

#[test]
fn a_file_lists_what_it_loads() {
    let state = State::of(
        "
        -- p/__init__.py --
        -- p/a.py --
        from . import now
        def f():
            from . import later
        -- p/now.py --
        -- p/later.py --",
        0,
    );
    assert_eq!(state.file("p/a.py").loads, ["p/__init__.py", "p/now.py"]);
    assert_eq!(state.file("p/a.py").imports, ["p/__init__.py", "p/a.py", "p/later.py", "p/now.py"]);
}

#[test]
fn what_pytest_applies_unasked_reaches_every_test_of_the_file() {
    for (addition, sign) in [
        ("pytestmark = 1", '+'),
        ("def setup_module(): pass", '+'),
        ("@pytest.fixture(autouse=True)\ndef db(): pass", '+'),
        ("@pytest.fixture(autouse=False)\ndef db(): pass", '-'),
        ("@pytest.mark.slow\ndef test_b(): pass", '-'),
    ] {
        check(
            &format!("import pytest\ndef test_a(): pytest.skip()\n«¦{addition}»"),
            &format!("{sign}test_a"),
        );
    }
}

#[test]
fn a_fixture_is_marked_under_its_name_wherever_it_is_visible() {
    let state =
        State::of("from lib import make\n-- lib.py --\n@fixture(name='db')\ndef make(): pass", 0);
    for path in ["m.py", "lib.py"] {
        assert!(state.file(path).units.iter().any(|(symbol, _)| symbol == "db(fixture)"), "{path}");
    }
}

#[test]
fn only_a_session_wide_hook_of_a_conftest_concerns_other_folders() {
    for (path, hook, sign) in [
        ("a/conftest.py", "pytest_collection_modifyitems", '+'),
        ("a/conftest.py", "pytest_runtest_setup", '-'),
        ("a/helper.py", "pytest_collection_modifyitems", '-'),
    ] {
        check(&format!("-- {path} --\n«¦def {hook}(): pass»"), &format!("{sign}<pytest hooks>"));
    }
}
