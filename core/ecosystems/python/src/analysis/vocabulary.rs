//! What the analysis knows by name. A name that narrows a selection is exact, and has been resolved.

use std::sync::LazyLock;

use ruff_python_stdlib::sys::is_known_standard_library;
use rustc_hash::FxHashSet;

use super::facts::{Escape, Shape};

/// Whether a name is among the words of a literal. Each call of every file asks, hence the set.
macro_rules! listed {
    ($list:literal, $name:expr $(,)?) => {{
        static WORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| $list.split(' ').collect());
        WORDS.contains($name)
    }};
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

/// Whether a method is known to leave a value as it was, as far as a test can tell.
pub(crate) fn only_reads(shape: Shape, method: &str) -> bool {
    match shape {
        Shape::Immutable => true,
        Shape::Container => {
            listed!("get keys items values copy index count union intersection difference", method)
        }
        Shape::Logger => is_logging(method) || listed!("isEnabledFor getChild", method),
        Shape::Unknown => false,
    }
}

fn is_logging(method: &str) -> bool {
    listed!("debug info warning error exception critical log", method)
}

/// Functions outside the project whose call, with the result dropped, leaves nothing behind.
pub(crate) fn leaves_nothing(package: &str, function: &str) -> bool {
    match package {
        "sys" => listed!("write flush exit", function),
        "logging" => is_logging(function),
        _ => matches!(
            (package, function),
            ("warnings", "warn")
                | ("time", "sleep")
                | ("functools", "update_wrapper")
                | ("click", "echo")
        ),
    }
}

/// Who can tell that something was done to an installed package.
pub(crate) fn escape_into(package: &str) -> Escape {
    if is_framework(package) { Escape::Frameworks } else { Escape::Anywhere }
}

/// Packages that keep the models, routes and handlers which they are given to themselves. Only a
/// test that uses an installed package can tell that there are any.
pub fn is_framework(package: &str) -> bool {
    listed!("django rest_framework fastapi starlette sqlalchemy sqlmodel", package)
}

/// Installed packages whose decorators, base classes and calls act only on what they return.
pub(crate) fn is_self_contained(package: &str) -> bool {
    listed!(
        "pytest _pytest pytest_asyncio hypothesis mock attr attrs pydantic typing_extensions",
        package,
    )
}

/// Decorators that cannot fail, and neither read a function's declaration nor run anything of note.
pub(crate) fn is_plain_decorator(full_name: &str) -> bool {
    is_context_manager(full_name)
        || listed!(
            "builtins.property builtins.staticmethod builtins.classmethod typing.overload \
             typing.override typing.final",
            full_name,
        )
}

pub(crate) fn is_context_manager(full_name: &str) -> bool {
    listed!("contextlib.contextmanager contextlib.asynccontextmanager", full_name)
}

pub(crate) fn is_pytest_fixture(full_name: &str) -> bool {
    listed!("pytest.fixture pytest.yield_fixture pytest_asyncio.fixture", full_name)
}

/// Built-in classes, which any annotation may name, subscript or join with `|`.
pub(crate) fn is_built_in_type(full_name: &str, is_subscripted: bool) -> bool {
    full_name.strip_prefix("builtins.").is_some_and(|name| {
        listed!("list dict set frozenset tuple type", name)
            || !is_subscripted && listed!("str bytes int float complex bool object", name)
    })
}

pub(crate) fn is_container_type(last_name: &str) -> bool {
    listed!(
        "dict list set sorted defaultdict OrderedDict deque Counter WeakKeyDictionary \
         WeakValueDictionary WeakSet",
        last_name,
    )
}

/// What calling a function or class gives.
pub(crate) fn shape_made_by(full_name: &str) -> Shape {
    let (module, name) = full_name.rsplit_once('.').unwrap_or_default();
    let is_immutable = match module {
        "builtins" => listed!("frozenset tuple str int float bool bytes object len range", name),
        "typing" => listed!("TypeVar ParamSpec NewType", name),
        "datetime" => listed!("date datetime timedelta", name),
        "os.path" => listed!("dirname join abspath realpath", name),
        _ => listed!(
            "re.compile collections.namedtuple decimal.Decimal fractions.Fraction os.getenv \
             os.environ.get",
            full_name,
        ),
    };
    match module {
        _ if is_immutable => Shape::Immutable,
        "builtins" | "collections" if is_container_type(name) => Shape::Container,
        "logging" if name == "getLogger" => Shape::Logger,
        _ => Shape::Unknown,
    }
}

/// Attributes and methods of a `pathlib` path that give another.
pub(crate) fn gives_a_path(name: &str) -> bool {
    listed!("parent parents resolve absolute joinpath with_name with_suffix", name)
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
