//! What the analysis assumes from a name alone.

use std::sync::LazyLock;

use ruff_python_stdlib::sys::is_known_standard_library;
use rustc_hash::FxHashSet;

/// Whether a name is among the words of a literal. Each call of every file asks, hence the set.
macro_rules! listed {
    ($list:literal, $name:expr $(,)?) => {{
        static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| $list.split(' ').collect());
        WORDS.contains($name)
    }};
}

fn mentions(name: &str, words: &[&str]) -> bool {
    let name = name.to_ascii_lowercase();
    words.iter().any(|word| name.contains(word))
}

/// Only modules that every supported version has: the others may be installed backports.
pub fn is_standard_library(module: &str) -> bool {
    module == "__future__"
        || module == "tomllib"
        || is_known_standard_library(10, module) && is_known_standard_library(14, module)
}

/// Whether pytest collects this file by default.
pub fn is_test_file(path: &str) -> bool {
    let name = file_name(path);
    name.ends_with("_test.py") || name.starts_with("test_") && name.ends_with(".py")
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Methods that change their receiver.
pub(crate) fn mutates(method: &str) -> bool {
    matches!(
        method,
        "append"
            | "appendleft"
            | "extend"
            | "extendleft"
            | "insert"
            | "add"
            | "update"
            | "setdefault"
            | "pop"
            | "popleft"
            | "popitem"
            | "remove"
            | "discard"
            | "clear"
            | "sort"
            | "reverse"
            | "set"
            | "put"
            | "store"
            | "push"
            | "register"
            | "unregister"
            | "get_or_set"
            | "__setitem__"
            | "__setattr__"
            | "__delitem__"
    )
}

/// Methods that leave their receiver as it was, as far as a test can tell.
pub(crate) fn only_reads(method: &str) -> bool {
    method.starts_with("is")
        || method.starts_with("read")
        || method.starts_with("get")
        || listed!(
            "keys items values copy format join split strip lower upper replace startswith \
             endswith encode decode index count union intersection difference exists resolve \
             absolute joinpath with_name with_suffix glob rglob iterdir open match fullmatch \
             search findall sub debug info warning error exception critical log acquire release",
            method,
        )
}

/// Functions outside the project whose call, with the result dropped, leaves nothing behind.
pub(crate) fn leaves_nothing(function: &str) -> bool {
    only_reads(function) || listed!("warn sleep update_wrapper write flush exit echo", function)
}

/// Installed packages whose decorators, base classes and calls act only on what they return.
pub(crate) fn is_self_contained(package: &str) -> bool {
    listed!(
        "pytest _pytest pytest_asyncio hypothesis mock attr attrs pydantic typing_extensions",
        package,
    )
}

/// Decorators that neither read a function's declaration nor run anything of note.
pub(crate) fn is_plain_decorator(name: &str) -> bool {
    listed!(
        "property setter getter deleter staticmethod classmethod overload override final \
         contextmanager asynccontextmanager",
        name,
    )
}

pub(crate) fn is_cache_decorator(name: &str) -> bool {
    mentions(name, &["cache", "memo", "lazy", "once", "reify", "singleton"])
        && !mentions(name, &["never", "no_cache", "nocache", "control"])
}

/// Cache decorators that keep a method's result on, or under the key of, its instance.
pub(crate) fn caches_per_instance(name: &str) -> bool {
    listed!("cache lru_cache cachedmethod reify", name)
        || mentions(name, &["property", "attribute"])
}

pub(crate) fn is_container_type(name: &str) -> bool {
    mentions(name, &["dict", "list", "set", "cache", "deque", "counter", "registry", "local"])
        && !mentions(name, &["frozen", "field"])
}

/// Calls whose result cannot be changed afterwards.
pub(crate) fn makes_immutable(name: &str) -> bool {
    listed!(
        "compile frozenset tuple str int float bool bytes object len range Path PurePath TypeVar \
         ParamSpec NewType namedtuple Decimal Fraction date datetime timedelta dirname join",
        name,
    )
}

/// First parameters that hold a class.
pub(crate) fn names_a_class(parameter: &str) -> bool {
    listed!("cls mcs mcls metacls klass", parameter)
}

/// Methods that set up a new object or class, so what they assign to it is no shared state.
pub(crate) fn initialises(method: &str) -> bool {
    listed!("__init__ __new__ __post_init__ __init_subclass__ __set_name__ __setstate__", method)
}

/// Module-level names that pytest or unittest look for, and apply to tests that never name them.
pub(crate) fn is_runner_name(name: &str) -> bool {
    name.starts_with("pytest_")
        || listed!(
            "pytestmark collect_ignore collect_ignore_glob setup_module teardown_module \
             setUpModule tearDownModule setup_function teardown_function __test__ __path__",
            name,
        )
}

/// Hooks that pytest calls only for the tests below the `conftest.py` that defines them.
pub(crate) fn is_local_hook(name: &str) -> bool {
    name.starts_with("pytest_runtest_") && name != "pytest_runtest_protocol"
        || name == "pytest_generate_tests"
}
