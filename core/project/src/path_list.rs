//! Reads lists of changed paths, as people and git write them.
//!
//! A list is only split into entries here. Any text can be a file's name, so an entry is read as
//! one of git's records only once the project turns out to have no such file.

/// The letters of `--name-status`, and those of the two columns of `git status --short`.
const DIFF_LETTERS: &str = "ABCDMRTUX";
const STATUS_LETTERS: &str = "ACDMRTUm?!";

/// Under `-z`, git neither quotes nor pads a name.
pub fn entries(list: &str) -> Vec<String> {
    let is_filled = |entry: &&str| !entry.trim().is_empty();
    match list.contains('\0') {
        true => list.split('\0').filter(is_filled).map(str::to_owned).collect(),
        false => list.split(['\n', '\r']).filter(is_filled).map(str::trim).map(unquoted).collect(),
    }
}

/// Whether git writes this before a path, as an entry of its own: under `-z`, or once a shell has
/// split a record into words.
pub fn is_marker(entry: &str) -> bool {
    let counts = entry.trim_end().split_once('\t');
    entry == "->"
        || is_diff_status(entry)
        || is_short_status(entry)
        || is_raw_header(entry)
        || counts.is_some_and(|(added, deleted)| is_count(added) && is_count(deleted))
}

/// The paths in one record of git's, both of a rename's; `None` if this is no record.
pub fn paths_of_record(record: &str) -> Option<Vec<String>> {
    let fields: Vec<&str> = record.split('\t').collect();
    match fields[..] {
        [head, ref paths @ ..] if is_diff_status(head) || is_raw_header(head) => {
            (!paths.is_empty()).then(|| paths.iter().copied().map(unquoted).collect())
        }
        [added, deleted, ref path @ ..] if is_count(added) && is_count(deleted) => {
            Some(path.join("\t")).filter(|path| !path.is_empty()).map(|path| numstat_paths(&path))
        }
        _ => status_paths(record.trim_start()),
    }
}

/// `M`, `R100`, or a letter for each parent of a merge.
fn is_diff_status(text: &str) -> bool {
    let letters = text.trim_end_matches(|digit: char| digit.is_ascii_digit());
    (1..=2).contains(&letters.len()) && letters.chars().all(|letter| DIFF_LETTERS.contains(letter))
}

fn is_short_status(text: &str) -> bool {
    (1..=2).contains(&text.len()) && text.chars().all(|letter| STATUS_LETTERS.contains(letter))
}

/// `:100644 100644 bcd1234 0123456 M`
fn is_raw_header(text: &str) -> bool {
    let is_number =
        |word: &str| word.chars().all(|digit| digit.is_ascii_hexdigit() || ":. ".contains(digit));
    let parts = text.strip_prefix(':').and_then(|rest| rest.rsplit_once(' '));
    parts.is_some_and(|(numbers, status)| is_number(numbers) && is_diff_status(status))
}

/// A number of lines, or the dash of a binary file.
fn is_count(text: &str) -> bool {
    text == "-" || text.parse::<u64>().is_ok()
}

/// `--numstat` writes a rename as `old => new`, or as `src/{old => new}/a.c`.
fn numstat_paths(text: &str) -> Vec<String> {
    let Some((left, right)) = text.split_once(" => ") else { return vec![unquoted(text)] };
    match left.rsplit_once('{').zip(right.split_once('}')) {
        Some(((start, old), (new, end))) if !text.contains('"') => {
            [old, new].map(|middle| format!("{start}{middle}{end}").replace("//", "/")).into()
        }
        _ => [left, right].map(unquoted).into(),
    }
}

/// A line of `git status`, in the short form or in `--porcelain=v2`.
fn status_paths(record: &str) -> Option<Vec<String>> {
    let (head, rest) = record.split_once(' ')?;
    let sides = if head == "2" { 2 } else { 1 };
    // The second version has this many fields between its first and the path.
    let after_fields = |count: usize| {
        let paths = rest.splitn(count + 1, ' ').nth(count)?;
        let is_submodule_state = |field: &str| field.len() == 4 && field.starts_with(['N', 'S']);
        is_submodule_state(rest.split(' ').nth(1)?)
            .then(|| paths.splitn(sides, '\t').map(unquoted).collect())
    };
    match head {
        "##" => Some(Vec::new()),
        "#" if rest.starts_with("branch.") => Some(Vec::new()),
        "1" => after_fields(7),
        "2" => after_fields(8),
        "u" => after_fields(9),
        _ if !is_short_status(head) || rest.trim().is_empty() => None,
        _ if head.contains(['R', 'C']) => {
            Some(rest.trim_start().split(" -> ").map(unquoted).collect())
        }
        _ => Some(vec![unquoted(rest.trim_start())]),
    }
}

/// Git puts a name with unusual characters in quotes, and escapes them as C does.
pub fn unquoted(name: &str) -> String {
    let inner = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let Some(mut rest) = inner.filter(|inner| !inner.is_empty()).map(str::as_bytes) else {
        return name.to_owned();
    };
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'"', ..] => return name.to_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', byte @ (b'\\' | b'"'), ..] => (byte, 2),
            // These letters stand for the bytes from 7 on.
            [b'\\', letter, ..] => match (7..).zip(b"abtnvfr").find(|(_, it)| **it == letter) {
                Some((byte, _)) => (byte, 2),
                None => (b'\\', 1),
            },
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
