//! Functions that keep a result, whose calls the tracer must therefore delimit.

use testwake_ecosystem_python::analysis::WatchKind::{self, Kept, Lazy, Memoized, Shared, Wrapper};

use crate::State;

/// Each watch has its line, its kind, and the objects that hold the result.
#[track_caller]
fn check_watches(source: &str, expected: &[(u32, WatchKind, &str)]) {
    let state = State::of(source, 0);
    let watches = state.file("m.py").watches.iter();
    let found =
        Vec::from_iter(watches.map(|watch| (watch.line, watch.kind, watch.holder.as_str())));
    assert_eq!(found, expected, "{source}");
}

#[test]
fn a_result_that_any_test_can_find_is_shared() {
    for source in [
        "def f(k):\n if k not in C: C[k] = work()\n return C[k]\nC = {}",
        "def f():\n global C\n if C is None: C = work()\n return C\nC = None",
        "def f(k, seen={}):\n if k not in seen: seen[k] = work()\n return seen[k]",
        "def f(): globals()['X'] = work()",
    ] {
        check_watches(source, &[(1, Shared, "")]);
    }
    check_watches(
        "
        def make():
            value = None
            def get():
                nonlocal value
                if value is None: value = work()
                return value
            return get",
        &[(3, Shared, "")],
    );
}

#[test]
fn a_result_on_an_object_names_its_holder() {
    let lazy = "class C:\n def f(self):\n  if self.v is None: self.v = work()\n  return self.v";
    check_watches(lazy, &[(2, Lazy, "self")]);
    check_watches(
        "def f(app):\n if 'k' not in app.cache: app.cache['k'] = work()",
        &[(1, Lazy, "app.cache")],
    );
    check_watches(
        "class C(dict):\n def __missing__(self, k): self[k] = work()",
        &[(2, Kept, "self")],
    );
}

#[test]
fn a_cache_may_be_split_into_a_lookup_and_a_store() {
    check_watches(
        "
        class C:
            def find(self): return self.v
            def keep(self, v): self.v = v
            def get(self):
                if not self.find(): self.keep(work())",
        &[(4, Lazy, "self")],
    );
}

#[test]
fn a_decorator_of_the_project_caches_by_what_it_does() {
    check_watches(
        "
        def remember(function):
            seen = {}
            def wrapper(k):
                if k not in seen: seen[k] = function(k)
                return seen[k]
            return wrapper
        @remember
        def f(k): return work()",
        &[(3, Wrapper, ""), (7, Memoized, "")],
    );
}

#[test]
fn what_keeps_no_result_is_not_watched() {
    for source in [
        "def f(k):\n seen = {}\n if k not in seen: seen[k] = work()",
        "class C:\n def __init__(self):\n  if not self.v: self.v = work()",
        "class C:\n def count(self):\n  if self.n: self.n += 1",
        "@never_cache\ndef f(): return work()",
        "from contextlib import contextmanager\nC = {}\n@contextmanager\ndef f():\n C['k'] = 1\n yield",
        "-- m.py --\n-- test_m.py --\nC = {}\ndef test_f(): C['k'] = 1",
    ] {
        let state = State::of(source, 0);
        assert!(state.linked.files.iter().all(|file| file.watches.is_empty()), "{source}");
    }
}

#[test]
fn whoever_holds_a_cached_function_depends_on_its_state() {
    let state = State::of(
        "
        class kept:
            def __get__(self, it, _): it.value = self.function(it)
        @kept
        def f(): pass
        class C:
            @kept
            def g(self): pass",
        0,
    );
    assert!(state.dependencies("m.py::f(declaration)").contains(&"m.py::f(state)"));
    assert!(state.dependencies("m.py::C").contains(&"m.py::C.g(state)"));
}
