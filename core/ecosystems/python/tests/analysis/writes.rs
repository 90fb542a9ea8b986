//! A reader never names its writer, so a binding depends on what may change it.

use crate::{State, check};

const REGISTRY: &str = "
TABLE = {}
OTHER = {}
def register(function):
    TABLE[function.__name__] = function
    return function
def fill(table, value): table['k'] = value
def measure(table, value): return len(table)
def reader(): return TABLE
def bystander(): return OTHER
";

#[test]
fn a_write_at_import_reaches_the_readers_in_other_modules() {
    for write in [
        "m.TABLE['k'] = «1¦2»",
        "m.TABLE.update(k=«1¦2»)",
        "m.TABLE = {'k': «1¦2»}",
        "setattr(m, 'TABLE', «1¦2»)",
        "«¦del m.TABLE['k']»",
        "«¦@m.register»\ndef handler(): pass",
        "X = m.fill(m.TABLE, «1¦2»)",
    ] {
        check(
            &format!("{REGISTRY}-- plugin.py --\nimport m\n{write}\n-- app.py --\nimport plugin"),
            "+reader, -bystander",
        );
    }
}

#[test]
fn a_call_that_only_reads_its_argument_is_no_write() {
    check(
        &format!("{REGISTRY}-- plugin.py --\nimport m\nX = m.measure(m.TABLE, «1¦2»)"),
        "-reader",
    );
}

#[test]
fn a_function_that_writes_reaches_the_readers() {
    for write in [
        "TABLE['k'] = «1¦2»",
        "TABLE.setdefault('k', «1¦2»)",
        "global TABLE; TABLE = «1¦2»",
        "alias = TABLE; alias['k'] = «1¦2»",
        "reader().update(k=«1¦2»)",
    ] {
        check(&format!("{REGISTRY}def writer(): {write}"), "+reader, -bystander");
    }
    check(&format!("{REGISTRY}def writer(): TABLE = {{}}; TABLE['k'] = «1¦2»"), "-reader");
}

#[test]
fn writers_do_not_depend_on_each_other() {
    check("LOG = []\ndef a(): LOG.append(«1¦2»)\ndef b(): LOG.append(0)", "+LOG, -b");
    check("LOG = «[]¦()»\ndef b(): LOG.append(0)", "+b");
}

#[test]
fn a_container_of_a_class_is_shared_unless_each_instance_gets_its_own() {
    let methods = " def add(self): self.items.append(«1¦2»)\n def read(self): return self.items";
    check(&format!("class C:\n items = []\n{methods}"), "+C.read");
    check(
        &format!("class C:\n items = []\n def __init__(self): self.items = []\n{methods}"),
        "-C.read",
    );
}

#[test]
fn a_file_lists_its_writers_and_what_is_written() {
    let state = State::of(REGISTRY, 0);
    assert_eq!(state.file("m.py").written, ["TABLE"]);
    assert_eq!(
        state.file("m.py").writers,
        [("register".to_owned(), vec!["m.py::TABLE".to_owned()])]
    );
}

#[test]
fn an_effect_of_a_script_that_nothing_imports_reaches_no_reader() {
    check(&format!("{REGISTRY}-- script.py --\nimport m\nm.fill(m.TABLE, «1¦2»)"), "-reader");
}
