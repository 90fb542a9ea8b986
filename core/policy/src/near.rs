//! Guesses what a misspelled name was meant to be.

/// The most edits that still count as a slip.
const MAX_EDITS: usize = 3;

/// The first of the closest candidates, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = (name.len() / 3).clamp(1, MAX_EDITS);
    let name = name.to_ascii_lowercase();
    candidates
        .into_iter()
        // Lengths rule out most of a million ids before the quadratic comparison.
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= limit)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_ascii_lowercase()), candidate))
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
