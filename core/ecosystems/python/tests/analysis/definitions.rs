//! Functions and values: their units, and the names that their code refers to.

use crate::{State, check, check_fingerprints};

#[test]
fn a_module_splits_into_units() {
    let state = State::of(
        "
        '''Prices.'''
        import os
        RATE, (LOW, *REST) = 1, (2, 3)
        def total(): return RATE
        class Cart:
            def add(self): pass
            class Line:
                def cost(self): pass",
        0,
    );
    let symbols =
        Vec::from_iter(state.file("m.py").units.iter().map(|(symbol, _)| symbol.as_str()));
    assert_eq!(
        symbols.join(", "),
        "<import>, <module>, <namespace>, <top level>, Cart, Cart.Line.cost, \
         Cart.Line.cost(declaration), Cart.add, Cart.add(declaration), LOW, RATE, REST, __doc__, os, \
         total, total(declaration)"
    );
}

#[test]
fn a_body_depends_on_its_declaration_its_module_and_what_it_names() {
    let state =
        State::of("RATE = 1\ndef tax(): pass\ndef total(n): return len(n) + RATE + tax()", 0);
    assert_eq!(
        state.dependencies("m.py::total"),
        // `len` is absent, and would shadow the builtin if it came.
        [
            "m.py::<module>",
            "m.py::RATE",
            "m.py::len",
            "m.py::tax",
            "m.py::tax(declaration)",
            "m.py::total(declaration)"
        ]
    );
}

#[test]
fn each_part_of_a_function_counts_for_its_body_or_its_declaration() {
    for body in ["def f(): return «1¦2»", "def f():\n def g(«a¦b»): pass"] {
        check_fingerprints(body, &["f"]);
    }
    for declaration in [
        "def f(«a¦b»): pass",
        "«¦async »def f(): pass",
        "def f(a: «int¦str»): pass",
        "def f() -> «int¦str»: pass",
        "def f(a=«A¦B»): pass",
        "@«a¦b»\ndef f(): pass",
    ] {
        check_fingerprints(declaration, &["f(declaration)"]);
    }
}

#[test]
fn a_caller_is_reached_and_a_mere_holder_is_not() {
    check(
        "
        def tax(): return «1¦2»
        def total(): return tax()
        def order(): return total()
        def mapped(): return map(tax, [])
        TABLE = {'tax': tax}
        AT_IMPORT = tax()",
        "+total, +order, +mapped, +AT_IMPORT, -TABLE",
    );
}

#[test]
fn a_local_hides_a_global() {
    for (code, sign) in [
        ("def f(X): return X", '-'),
        ("def f():\n X = 0\n return X", '-'),
        ("def f():\n for X in (): print(X)", '-'),
        ("def f():\n with open('a') as X: return X", '-'),
        ("def f():\n try: pass\n except OSError as X: return X", '-'),
        ("def f(a):\n match a:\n  case [X]: return X", '-'),
        ("def f(a): return (X := a) + X", '-'),
        ("def f(a): return [X for X in a]", '-'),
        ("def f(): return lambda X: X", '-'),
        ("def f(X):\n def g(): return X", '-'),
        ("def f(a): return a.X", '-'),
        ("def f(): return [X for X in X]", '+'),
        ("def f(a): return [X for X in a], X", '+'),
        ("def f(): return lambda X=X: X", '+'),
        ("def f():\n global X\n X = X + 1\n return X", '+'),
        ("def f():\n def g(): return X", '+'),
        ("def f(): return f'{X}'", '+'),
    ] {
        check(&format!("X = «1¦2»\n{code}"), &format!("{sign}f"));
    }
}

#[test]
fn a_binding_that_comes_or_goes_reaches_the_users_of_its_name() {
    check(
        "«¦def len(a): return 0»\ndef size(a): return len(a)\ndef other(): pass",
        "+size, -other",
    );
}

#[test]
fn reflection_on_the_module_depends_on_every_name() {
    for code in ["globals()[name]", "eval(name)", "vars()", "sys.modules[__name__]"] {
        check(
            &format!("import sys\nX = «1¦2»\ndef f(name): return {code}\ndef g(): pass"),
            "+f, -g",
        );
    }
}

#[test]
fn an_annotation_of_a_plain_function_only_has_to_load() {
    check("«class T: pass¦»\ndef f(a: T): pass", "+<top level>, -f");
    check("«class T: pass¦»\n@checked\ndef f(a: 'list[T]'): pass", "+f");
}

#[test]
fn the_order_of_statements_counts_where_it_matters() {
    check("X = 1\n«Y = X\nX = 2¦X = 2\nY = X»", "+Y");
    check("«A = 1\nB = 2¦B = 2\nA = 1»", "-A, -B");
}

#[test]
fn a_binding_depends_on_what_decides_whether_it_is_made() {
    for block in [
        "if FLAG:\n X = 1",
        "if other: pass\nelif FLAG:\n X = 1",
        "for X in range(FLAG): pass",
        "while FLAG:\n X = 1",
        "with lock(FLAG) as X: pass",
        "match FLAG:\n case X: pass",
        "try:\n Y = 1 / FLAG\nexcept ZeroDivisionError:\n X = 1",
    ] {
        check(&format!("FLAG = «0¦1»\nFREE = 1\n{block}"), "+X, -FREE");
    }
    check("if FLAG:\n «X = 1¦pass»\nelse:\n «pass¦X = 1»", "+X");
}
