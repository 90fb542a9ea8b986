//! The grammar of unit ids. Stored traces hold them, so they are part of the store's format.
//!
//! | Id | Stands for |
//! |---|---|
//! | `path` | A file's bytes. A path is from the project's root, with `/`. |
//! | `path::symbol` | A part of a source. Each ecosystem spells its own symbols. |
//! | `path::<aspect>` | Something else about a path, such as [`LISTING`] |
//! | `<kind>::name`, `<kind>` | An input that is no file, such as an [`ENVIRONMENT`] variable |

pub use testwake_graph::path_of;

/// The component of whatever is given none.
pub const DEFAULT_COMPONENT: &str = "default";

/// Starts the id of an environment variable; `*` stands for all of them, and `A*` for those whose
/// names start so, in either case.
pub const ENVIRONMENT: &str = "<env>::";
pub const ALL_VARIABLES: &str = "<env>::*";
/// Starts the id of an installed package.
pub const PACKAGE: &str = "<package>::";
/// Starts an id in which the name of an environment variable stands for its value.
pub const CONCEALED: &str = "<from env>::";
/// Starts the id that a test depends on if a sense of it was not observed. The sense follows.
pub const UNOBSERVED: &str = "<unobserved>::";

/// Ends the id of a folder's list of names.
pub const LISTING: &str = "::<listing>";
/// Ends the id of the names of all files below a folder.
pub const NAMES_BELOW: &str = "::<names below>";
/// Ends the id of whether a path is a file, a folder or absent.
pub const EXISTS: &str = "::<exists>";

/// The runner's options and plugins.
pub const OPTIONS: &str = "<runner options>";
/// What a run does outside any test. All its tests depend on it.
pub const SESSION: &str = "<session>";
/// Changes with any file. It is what code that cannot be observed depends on.
pub const ANY_FILE: &str = "<any file>";
/// Each leads to [`ANY_FILE`], and stands for the inputs of a declared test until it has a trace.
pub const UNKNOWN_INPUTS: &str = "<unknown inputs>";
pub const WHOLE_PROJECT: &str = "<whole project>";
/// Starts the id of the unit that leads to all that a declared test may use, for as long as it has no
/// trace. The test's id follows.
pub const UNTRACED: &str = "<untraced>::";
/// Starts the id of all the code that a built program could reach. It changes with any of its functions.
pub const ANY_CODE: &str = "<any code>::";
/// Starts the id of the content of a file that a build generates. That may differ from one build to
/// the next, so it counts only beside a changed file which the build might read without saying so.
pub const GENERATED: &str = "<generated>::";

/// The id of a symbol of a file.
pub fn unit(path: &str, symbol: &str) -> String {
    [path, "::", symbol].concat()
}

/// What follows the path; empty for a whole file.
pub fn symbol_of(id: &str) -> &str {
    id.get(path_of(id).len() + "::".len()..).unwrap_or_default()
}

/// The id without an aspect such as [`LISTING`] at its end, and that aspect.
pub fn split_aspect(id: &str) -> (&str, &str) {
    let start = id.rfind("::<").filter(|_| id.ends_with('>'));
    id.split_at(start.unwrap_or(id.len()))
}

/// Whether an id is of a file, or of a part or an aspect of one.
pub fn has_path(id: &str) -> bool {
    !id.starts_with('<')
}

/// Whether a path lies outside the project.
pub fn is_outside(path: &str) -> bool {
    path == ".." || path.starts_with("../") || std::path::Path::new(path).has_root()
}

/// A test's id without the parameters that a runner puts in brackets at its end.
pub fn without_parameters(test: &str) -> &str {
    let path = path_of(test).len();
    let start = test[path..].find('[').filter(|_| test.ends_with(']'));
    start.map_or(test, |start| &test[..path + start])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_come_apart() {
        assert_eq!(symbol_of("a.py::Cart::total"), "Cart::total");
        assert_eq!(symbol_of("a.py"), "");
        assert_eq!(split_aspect("data::<listing>"), ("data", LISTING));
        assert_eq!(split_aspect("<env>::HOME"), ("<env>::HOME", ""));
        assert_eq!(without_parameters("[id]/a.py::test[1][b]"), "[id]/a.py::test");
        assert_eq!(without_parameters("app/[id]"), "app/[id]");
        assert_eq!(["../a", "/a", "a", "..a"].map(is_outside), [true, true, false, false]);
    }
}
