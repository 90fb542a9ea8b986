//! Keeps the values of environment variables out of the store, where a run made paths of them.
//!
//! The variable's name takes the place of its value, as in `keys/<$KEY>.pem`, and the value of the
//! day is put back to read the path again. Markers are part of the store's format.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Component, Path};

use crate::variables::without_pnpm_folders;

/// Shorter values, such as `1`, `true` and `test`, turn up in paths by chance.
const SHORTEST: usize = 6;

const OPENING: &str = "<$";
/// Stands for [`OPENING`] in a path that has it.
const LITERAL_OPENING: &str = "<$>";

/// One way in which a variable's value can show in a path.
struct Spelling {
    variable: String,
    marker: String,
    text: String,
    /// Whether it is a folder above the value, which counts only where a path ends with it.
    is_above: bool,
}

/// The spellings of one environment, longest first.
pub struct Concealer(Vec<Spelling>);

/// The names in `value` that are left when it is normalized and read from `root`.
fn own_parts<'v>(root: &Path, value: &'v str) -> Vec<&'v str> {
    let parts = || Path::new(value.trim()).components();
    let shared = parts().zip(root.components()).take_while(|(ours, roots)| ours == roots).count();
    let mut names = Vec::new();
    for part in parts().skip(shared) {
        match part {
            Component::Normal(name) => names.extend(name.to_str()),
            Component::ParentDir => _ = names.pop(),
            _ => {}
        }
    }
    names
}

impl Concealer {
    pub fn new(root: &Path, environment: &BTreeMap<String, String>) -> Self {
        let mut all: Vec<Spelling> = Vec::new();
        // A name in angle brackets is a runner's note, and no variable.
        for (variable, value) in environment.iter().filter(|(name, _)| !name.starts_with('<')) {
            let own = (variable == "NODE_PATH").then(|| without_pnpm_folders(value));
            let value = own.as_ref().unwrap_or(value);
            let mut add = |form: &str, text: String, is_above| {
                let (variable, marker) = (variable.clone(), format!("{OPENING}{variable}{form}>"));
                all.extend((text.len() >= SHORTEST).then_some(Spelling {
                    variable,
                    marker,
                    text,
                    is_above,
                }));
            };
            let (parts, entries) =
                (own_parts(root, value), Vec::from_iter(std::env::split_paths(value)));
            if parts.is_empty() {
                continue;
            }
            add("", value.clone(), false);
            add(" as a path", parts.join("/"), false);
            if entries.len() == 1 {
                for up in 1..parts.len() {
                    add(&format!(", {up} up"), parts[..parts.len() - up].join("/"), true);
                }
                continue;
            }
            for (number, entry) in (1..).zip(&entries) {
                let text = own_parts(root, &entry.to_string_lossy()).join("/");
                add(&format!(", entry {number}"), text, false);
            }
        }
        all.sort_by_key(|spelling| std::cmp::Reverse(spelling.text.len()));
        Self(all)
    }

    /// `text` with markers for the values of the variables that `is_wanted` accepts by name. A value
    /// that lies within the first `public` bytes stays.
    pub fn conceal(&self, text: &str, public: usize, is_wanted: impl Fn(&str) -> bool) -> String {
        let mut found: Vec<(Range<usize>, &str)> = Vec::new();
        for spelling in
            self.0.iter().filter(|it| text.contains(&it.text) && is_wanted(&it.variable))
        {
            for (start, value) in text.match_indices(&spelling.text) {
                let end = start + value.len();
                let is_free = found.iter().all(|(span, _)| span.end <= start || end <= span.start);
                if is_free && end > public && (!spelling.is_above || end == text.len()) {
                    found.push((start..end, &spelling.marker));
                }
            }
        }
        found.sort_unstable_by_key(|(span, _)| span.start);
        let (mut concealed, mut done) = (String::new(), 0);
        for (span, marker) in found.into_iter().chain([(text.len()..text.len(), "")]) {
            concealed += &text[done..span.start].replace(OPENING, LITERAL_OPENING);
            concealed += marker;
            done = span.end;
        }
        concealed
    }

    /// What [`Self::conceal`] wrote, with today's values; `None` if a variable has none to give.
    pub fn reveal(&self, mut concealed: &str) -> Option<String> {
        let mut text = String::new();
        while let Some(start) = concealed.find(OPENING) {
            text += &concealed[..start];
            let spellings = self.0.iter().map(|it| (it.marker.as_str(), it.text.as_str()));
            let (marker, value) = (spellings.chain([(LITERAL_OPENING, OPENING)]))
                .find(|(marker, _)| concealed[start..].starts_with(marker))?;
            text += value;
            concealed = &concealed[start + marker.len()..];
        }
        Some(text + concealed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(value: &str) -> Concealer {
        Concealer::new(Path::new("/home/me/shop"), &[("V".into(), value.into())].into())
    }

    #[test]
    fn each_spelling_of_a_value_is_concealed_and_comes_back() {
        for (value, path, expected) in [
            ("s3cret", "s3cret", "<$V>"),
            ("s3cret", "keys/s3cret/s3cret.pem", "keys/<$V>/<$V>.pem"),
            ("./s3//cret/\n", "s3/cret/a", "<$V as a path>/a"),
            ("db://me:s3cret@host", "db:/me:s3cret@host", "<$V as a path>"),
            ("/home/me/vault/s3cret", "../vault/s3cret", "../<$V as a path>"),
            ("/home/me/shop/s3cret", "s3cret/a", "<$V as a path>/a"),
            ("/s3cret/below", "/s3cret", "/<$V, 1 up>"),
            ("/s3cret/below", "/s3cret/other", "/s3cret/other"),
            ("/bin:/s3cret", "/s3cret/tool", "/<$V, entry 2>/tool"),
            ("s3cret", "<$V>/s3cret", "<$>V>/<$V>"),
            ("1", "a1.txt", "a1.txt"),
            ("/home/me", "/home/me/shop/a", "/home/me/shop/a"),
        ] {
            assert_eq!(with(value).conceal(path, 0, |_| true), expected);
            assert_eq!(with(value).reveal(expected).unwrap(), path);
        }
    }

    #[test]
    fn a_marker_follows_its_variable() {
        assert_eq!(with("another").reveal("keys/<$V>").unwrap(), "keys/another");
        assert_eq!(with("").reveal("keys/<$V>"), None);
    }
}
