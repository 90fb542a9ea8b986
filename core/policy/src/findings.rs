//! Tells the new findings of a scan from those that the merge base had too.

use std::collections::HashMap;

/// What identifies a finding wherever its line has moved to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Finding {
    pub rule: String,
    pub path: String,
    pub message: String,
    /// The text of the line that it starts on.
    pub line: String,
    /// Whether it stops a merge if it is new. An old note or suppressed finding excuses none that do.
    pub serious: bool,
}

impl Finding {
    /// Messages quote line numbers and counts, and moved code is often indented anew.
    fn key(&self, with_path: bool) -> ([String; 4], bool) {
        let message = self.message.chars().filter(|it| !it.is_ascii_digit()).collect();
        let line = self.line.split_whitespace().collect();
        let path = if with_path { self.path.clone() } else { String::new() };
        ([self.rule.clone(), path, message, line], self.serious)
    }
}

/// For each of `now`, whether it is new. Each old finding excuses one: in its own file if it can,
/// or else in a file that its line has moved to.
pub fn are_new(now: &[Finding], before: &[Finding]) -> Vec<bool> {
    let (mut new, mut unused) = (vec![true; now.len()], Vec::from_iter(before));
    for with_path in [true, false] {
        let mut excuses: HashMap<_, Vec<&Finding>> = HashMap::new();
        for old in unused.into_iter().filter(|it| with_path || !it.line.trim().is_empty()) {
            excuses.entry(old.key(with_path)).or_default().push(old);
        }
        for (finding, is_new) in now.iter().zip(&mut new).filter(|(_, is_new)| **is_new) {
            *is_new = excuses.get_mut(&finding.key(with_path)).and_then(Vec::pop).is_none();
        }
        unused = excuses.into_values().flatten().collect();
    }
    new
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(path: &str, line: &str, message: &str) -> Finding {
        let (path, message, line) = (path.into(), message.into(), line.into());
        Finding { rule: "R".into(), path, message, line, serious: true }
    }

    #[test]
    fn a_moved_line_is_not_new_and_a_copied_one_is() {
        let before =
            [at("a", "x = 1", "see line 3"), at("a", "y = 2", "m"), at("a", "", "no header")];
        let now = [
            at("b", "x = 1", "see line 3"),
            at("a", "    x = 1", "see line 40"),
            at("b", "y = 2", "m"),
            at("a", "z = 3", "m"),
            at("b", "", "no header"),
        ];
        assert_eq!(are_new(&now, &before), [true, false, false, true, true]);
    }
}
