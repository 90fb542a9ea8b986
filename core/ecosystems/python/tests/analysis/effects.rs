//! Who can tell what a module did as it was imported.

use testwake_ecosystem_python::analysis::Loading;

use crate::{State, check};

#[test]
fn a_declaration_that_cannot_fail_is_no_part_of_whether_its_module_imports() {
    for sure in ["a: bool = False", "a: list[int] | None", "a: 'Later'", "a: Known = KNOWN"] {
        check(&format!("class Known: pass\nKNOWN = 1\ndef f(«¦{sure}»): pass"), "-<top level>");
    }
    for doubtful in ["a: Later", "a: int[str]", "a: None | None", "a=f()", "a: Known.Inner"] {
        check(&format!("class Known: pass\ndef f(«¦{doubtful}»): pass\nLater = 1"), "+<top level>");
    }
    check("if TYPE_CHECKING: from a import T\ndef f(a«¦: T»): pass", "+<top level>");
    check("class C:\n def f(self)«¦ -> C»: pass", "+<top level>");
    check("T = int\ndel T\ndef f(a«¦: T»): pass", "+<top level>");
}

#[test]
fn only_a_known_method_of_a_known_value_is_taken_to_leave_it_alone() {
    check("import configparser\nC = configparser.ConfigParser()\nX = C.read('«a¦b»')", "+C");
    check("C = make()\nX = C.get('«a¦b»')", "+C");
    check("from mine import compile\nC = compile()\nX = C.add(«1¦2»)", "+C");
    check("C = {}\nX = C.get('«a¦b»')", "-C");
    check("from re import compile as rx\nC = rx('a')\nX = C.match('«a¦b»')", "-C");
    check("C = {'k': make()}\nX = C['k'].define(«1¦2»)", "+C");
    check("C = make()\ndef get(): return C\nX = get().define(«1¦2»)", "+C");
}

#[test]
fn what_a_framework_is_told_is_kept_apart_from_other_effects() {
    let contained = "+<framework set-up>, -<module>";
    check("from django.db import models\nclass A(models.Model): n = «1¦2»", contained);
    check("from fastapi import FastAPI\napi = FastAPI()\napi.include_router(«a¦b»)", contained);
    check("from django.contrib import admin\nadmin.site.register(«a¦b»)", contained);
    check("import dotenv\ndotenv.load_dotenv(«'a'¦'b'»)", "+<module>");
    check("from other import FastAPI\napi = FastAPI()\napi.include_router(«a¦b»)", "+<module>");
}

#[test]
fn a_function_that_can_get_at_an_installed_package_may_use_a_framework() {
    let source = "import factory\nfactory.start()\nclass Maker(factory.Factory): pass\n\
                  def uses(): return Maker()\ndef plain(): return 1";
    let state = State::of(source, 0);
    let users = state.edges().filter(|(_, to)| *to == "<frameworks>").map(|(from, _)| from);
    assert_eq!(Vec::from_iter(users), ["m.py::uses"]);
}

#[test]
fn a_test_file_says_what_its_import_does_to_the_tests_of_others() {
    for (source, expected) in [
        ("import os\nos.environ['A'] = '1'", Loading::ChangesProcess),
        ("import logging\nlogging.disable()", Loading::ChangesProcess),
        ("import m\nm.DEBUG = True", Loading::ChangesModules),
        ("import pytest\npytest.importorskip('a')", Loading::Private),
        ("from unittest.mock import Mock\nM = Mock()\nM.size = 1", Loading::Private),
    ] {
        let state = State::of(&format!("DEBUG = False\n-- test_m.py --\n{source}"), 0);
        assert_eq!(state.file("test_m.py").loading, expected, "{source}");
    }
}

#[test]
fn a_submodule_that_only_another_file_imports_may_be_gone() {
    check("import xml\ndef f(): xml.dom.parse()\n-- a.py --\n«import xml.dom¦»", "+f");
    check("import xml.dom\ndef f(): xml.dom.parse()\n-- a.py --\n«import xml.dom¦»", "-f");
}

#[test]
fn a_result_that_is_changed_is_shared_only_if_a_decorator_may_keep_it() {
    let change = "def get(): return {}\ndef change(): get()['k'] = «1¦2»";
    check(&format!("from functools import cache as once\n@once\n{change}"), "+get(declaration)");
    check(&format!("def same(function): return function\n@same\n{change}"), "-get(declaration)");
}
