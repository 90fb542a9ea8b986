//! Labels in one spelling: `//package:name` in the main repository, `@@repository//package:name`
//! elsewhere.

/// Bazel before 9 prints each byte of a name as a character of its own.
pub(crate) fn repaired(text: &str) -> String {
    let bytes: Option<Vec<u8>> =
        text.chars().map(|character| u8::try_from(character).ok()).collect();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_else(|| text.to_owned())
}

/// Our spelling of a canonical label, which Bazel starts with no `@`, one or two.
pub(crate) fn normal(label: &str) -> String {
    let label = repaired(label.trim_start_matches('@'));
    if label.starts_with("//") { label } else { format!("@@{label}") }
}

/// The package and name of a label of the main repository. `//external` holds no files.
pub(crate) fn in_main(label: &str) -> Option<(&str, &str)> {
    label.strip_prefix("//")?.split_once(':').filter(|(package, _)| *package != "external")
}

/// Where a file of the main repository is, from the root.
pub(crate) fn path(label: &str) -> Option<String> {
    let (package, name) = in_main(label)?;
    Some(match (package, name) {
        ("", _) => name.to_owned(),
        (_, ".") => package.to_owned(),
        _ => format!("{package}/{name}"),
    })
}

pub(crate) fn repository(label: &str) -> Option<&str> {
    Some(label.strip_prefix("@@")?.split_once("//")?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_version_of_a_label_has_one_spelling() {
        for label in ["//lib:add", "@//lib:add", "@@//lib:add"] {
            assert_eq!(normal(label), "//lib:add");
        }
        assert_eq!(normal("@zlib//:z"), "@@zlib//:z");
        assert_eq!(normal("@@zlib+//:z"), "@@zlib+//:z");
        for label in ["//a:Ã©.txt", "//a:é.txt"] {
            assert_eq!(normal(label), "//a:é.txt");
        }
    }
}
