//! How ids are spelled.

use std::borrow::Cow;

/// The id of a unit with its path as git would spell it, so that changed paths find it.
pub(super) fn normalize(id: &str) -> Cow<'_, str> {
    let (path, symbol) = id.split_at(id.find("::").unwrap_or(id.len()));
    let is_bazel_label = id.starts_with("//") || id.starts_with('@');
    if is_bazel_label || !(path.starts_with("./") || path.contains('\\') || path.contains("//")) {
        return id.into();
    }
    let mut path = path.replace('\\', "/");
    while path.contains("//") {
        path = path.replace("//", "/");
    }
    format!("{}{symbol}", path.trim_start_matches("./")).into()
}

/// Whether a name can be printed as one line and passed as an argument.
pub(super) fn is_one_line(name: &str) -> bool {
    !name.bytes().any(|byte| matches!(byte, b'\n' | b'\r' | 0))
}
