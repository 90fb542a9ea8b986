//! Reads a list of changed paths, one a line, as people and git write it.

use crate::{Changes, Error, Result, text};

impl Changes {
    /// The paths or ids in a file's content. `name` says in an error where it came from.
    pub fn from_list(name: &str, bytes: &[u8]) -> Result<Self> {
        let unreadable = |problem| {
            Error::io(name)(std::io::Error::new(std::io::ErrorKind::InvalidData, problem))
        };
        let text = text::decode(bytes).map_err(unreadable)?;
        let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        Ok(Self::Files(
            lines.map(|line| unquoted(line).unwrap_or_else(|| line.to_owned())).collect(),
        ))
    }
}

/// Git puts a name with unusual characters in quotes, and escapes them as C does.
fn unquoted(line: &str) -> Option<String> {
    let (mut rest, mut name) = (line.strip_prefix('"')?.strip_suffix('"')?.as_bytes(), Vec::new());
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8(name).ok(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4)
            }
            [b'\\', byte @ (b'\\' | b'"'), ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}
