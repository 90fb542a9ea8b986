//! The parts of a function that only reflection reads.

use crate::{check, check_fingerprints};

#[test]
fn a_docstring_is_a_unit_that_no_caller_depends_on() {
    check_fingerprints("def f():\n '«Old¦New».'", &["f(docstring)"]);
    check_fingerprints("class C:\n def f(self):\n  '«Old¦New».'", &["C.f(docstring)"]);
    check_fingerprints("class C:\n '«Old¦New».'", &["C(docstring)"]);
    check_fingerprints("class C:\n class D:\n  '«Old¦New».'", &["C(docstring)"]);
}

#[test]
fn a_class_changes_if_it_gains_a_docstring_or_has_its_signature_there() {
    check("class C:\n «pass¦'New.'»", "+C");
    check(r"class C: 'C(«a¦b»)\n--\n\n'", "+C");
}

#[test]
fn a_signature_has_the_literal_defaults_and_what_annotations_name() {
    check_fingerprints("def f(a=«1¦2»): pass", &["f", "f(signature)"]);
    check("def f(a=1): return «1¦2»", "+f, -f(signature), -f(declaration)");
    check("Size = «int¦float»\ndef f(a: 'Size'): pass", "+f(signature), -f(declaration), -f");
}

#[test]
fn a_class_says_which_of_its_methods_are_coroutines() {
    check("class C:\n «async ¦»def f(self): pass", "+C");
}
