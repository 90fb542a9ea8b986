//! What differs between two states of a project.

use std::cmp::Ordering;

/// A source's symbols and their fingerprints, sorted. As a page it is part of the store's format.
pub type Units = Vec<(String, u64)>;

#[derive(Clone, Debug)]
pub struct ChangedFile {
    pub path: String,
    /// Whether it was added or deleted, or may have been.
    pub came_or_went: bool,
    /// Whether its symbols, or probes, say what its change does.
    pub is_analysed: bool,
}

/// Pairs up two lists that are sorted by key, and gives the pairs that differ.
pub fn differing<'a, T: PartialEq>(
    mut old: &'a [T],
    mut new: &'a [T],
    key: impl Fn(&T) -> &str,
) -> impl Iterator<Item = (Option<&'a T>, Option<&'a T>)> {
    let pairs = std::iter::from_fn(move || {
        let order = match (old.first(), new.first()) {
            (None, None) => return None,
            (Some(a), Some(b)) => key(a).cmp(key(b)),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
        };
        let left = if order.is_le() { old.split_off_first() } else { None };
        Some((left, if order.is_ge() { new.split_off_first() } else { None }))
    });
    pairs.filter(|(old, new)| old != new)
}

/// The symbols that came, went or have another fingerprint.
pub fn changed_symbols<'a>(
    old: &'a [(String, u64)],
    new: &'a [(String, u64)],
) -> impl Iterator<Item = &'a str> {
    let pairs = differing(old, new, |(symbol, _)| symbol);
    pairs.filter_map(|(old, new)| old.or(new)).map(|(symbol, _)| symbol.as_str())
}
