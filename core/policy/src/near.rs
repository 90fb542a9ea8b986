//! Guesses what a misspelled name was meant to be.

/// The most edits that still count as a slip.
const MAX_EDITS: usize = 3;

/// Counting edits takes quadratic time, so slips that lie further apart than this go unnoticed.
const MAX_SPAN: usize = 128;

/// The edits between two names, unless they differ over too long a stretch.
fn edits(left: &str, right: &str) -> Option<usize> {
    let (mut left, mut right) = (left, right);
    while let Some(first) = left.chars().next().filter(|&first| right.starts_with(first)) {
        (left, right) = (&left[first.len_utf8()..], &right[first.len_utf8()..]);
    }
    while let Some(last) = left.chars().next_back().filter(|&last| right.ends_with(last)) {
        (left, right) = (left.strip_suffix(last)?, right.strip_suffix(last)?);
    }
    (left.len() <= MAX_SPAN).then(|| strsim::osa_distance(left, right))
}

/// The first of the closest candidates, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = (name.len() / 3).clamp(1, MAX_EDITS);
    let name = name.to_ascii_lowercase();
    candidates
        .into_iter()
        // Lengths rule out most of a million ids before the quadratic comparison.
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= limit)
        .filter_map(|candidate| Some((edits(&name, &candidate.to_ascii_lowercase())?, candidate)))
        .filter(|&(edits, _)| edits <= limit)
        .min_by_key(|&(edits, _)| edits)
        .map(|(_, candidate)| candidate)
}

/// The end of a message about a name that is not among `valid`.
pub fn choices(name: &str, valid: &[&str]) -> String {
    let list = format!("(valid: {})", valid.join(", "));
    match nearest(name, valid.iter().copied()) {
        Some(near) => format!("{list}; did you mean {near:?}?"),
        None => list,
    }
}
