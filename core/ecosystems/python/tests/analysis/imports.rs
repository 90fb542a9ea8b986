//! Which file a module name means, and where a dotted name leads.

use crate::{State, check};

const SHOP: &str = "
-- shop/__init__.py --
from .tax import rate as exported
-- shop/tax.py --
def rate(): return «1¦2»
def other(): return 0
";

#[test]
fn each_form_of_import_leads_to_the_one_function() {
    for (import, name) in [
        ("from shop.tax import rate", "rate"),
        ("from shop.tax import rate as r", "r"),
        ("from shop import tax", "tax.rate"),
        ("import shop.tax", "shop.tax.rate"),
        ("import shop.tax as t", "t.rate"),
        ("from shop import exported", "exported"),
        ("from shop.tax import *", "rate"),
        ("import shop.tax\nrenamed = shop.tax.rate", "renamed"),
    ] {
        let users = format!("def user(): return {name}()\ndef bystander(): return other()");
        check(&format!("{import}\nfrom shop.tax import other\n{users}{SHOP}"), "+user, -bystander");
    }
    check(&format!("def user():\n from shop.tax import rate\n return rate(){SHOP}"), "+user");
    check(
        &format!("{SHOP}-- shop/a/b.py --\nfrom ..tax import rate\ndef f(): return rate()"),
        "+shop/a/b.py::f",
    );
}

#[test]
fn any_folder_that_is_no_package_may_be_on_the_path() {
    let user = "from tax import RATE\ndef user(): return RATE";
    for path in ["tax.py", "src/tax.py", "libs/money/tax.py", "tax/__init__.py"] {
        check(&format!("{user}\n-- {path} --\nRATE = «1¦2»"), "+user");
    }
    check(&format!("{user}\n-- shop/__init__.py --\n-- shop/tax.py --\nRATE = «1¦2»"), "-user");
}

#[test]
fn only_a_near_module_shadows_the_standard_library() {
    let user = "import json\ndef user(): return json.loads";
    check(&format!("{user}\n-- json.py --\nloads = «1¦2»"), "+user");
    check(&format!("{user}\n-- tools/json.py --\nloads = «1¦2»"), "-user");
}

#[test]
fn a_module_that_comes_goes_or_moves_reaches_its_importers() {
    for path in ["«tax.py¦»", "«tax.py¦tax/__init__.py»"] {
        check(
            &format!("import tax\ndef user(): return tax.RATE\n-- {path} --\nRATE = 1"),
            "+user, +<import>",
        );
    }
}

#[test]
fn a_redirected_export_reaches_its_users() {
    check(
        "
        from api import price
        def user(): return price
        -- api.py --
        from «old¦new» import price
        -- old.py --
        price = 1
        -- new.py --
        price = 2",
        "+user",
    );
}

#[test]
fn a_star_brings_what_is_exported() {
    check(
        "
        from lib import *
        def uses_a(): return a
        def uses_b(): return b
        -- lib.py --
        __all__ = ['a'«¦, 'b'»]
        a = 1
        b = 2",
        "+uses_b",
    );
    check("from lib import *\ndef f(): return _own\n-- lib.py --\n_own = «1¦2»", "-f");
}

#[test]
fn a_whole_module_as_a_value_stands_for_all_its_names() {
    check(
        "
        import lib
        def computed(name): return getattr(lib, name)
        def literal(): return getattr(lib, 'A')
        def other(): return getattr(lib, 'B')
        -- lib.py --
        A = «1¦2»
        B = 0",
        "+computed, +literal, +lib(contents), -other",
    );
}

#[test]
fn a_dotted_string_names_a_binding() {
    let users =
        "def dotted(): patch('lib.f')\ndef entry(): load('lib:f')\ndef other(): patch('lib.g')";
    check(
        &format!("{users}\n-- lib.py --\ndef f(«a¦b»): pass\ndef g(): pass"),
        "+dotted, +entry, -other",
    );
}

#[test]
fn an_absent_name_falls_back_on_the_modules_getattr() {
    check(
        "
        import lib
        def absent(): return lib.lazy
        def defined(): return lib.X
        -- lib.py --
        X = 1
        def __getattr__(name): return «1¦2»",
        "+absent, -defined",
    );
}

#[test]
fn a_cycle_of_imports_ends() {
    check("from b import x, Y\ndef f(): return x, Y\n-- b.py --\nfrom m import x\nY = «1¦2»", "+f");
}

#[test]
fn what_could_be_installed_is_a_package() {
    let state =
        State::of("import os, yaml.nodes\nfrom . import sibling\ndef f():\n import numpy", 0);
    assert_eq!(state.linked.packages, ["numpy", "yaml"]);
    assert!(state.dependencies("m.py::yaml").contains(&"<package>::yaml"));
    assert!(state.dependencies("m.py::f").contains(&"<package>::numpy"));
}
