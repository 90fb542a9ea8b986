//! Decodes text files as editors and shells save them.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// How much of a file without a byte order mark is searched for signs of UTF-16.
const SAMPLE: usize = 4096;

/// The content of a file, unless it is over `mebibytes`.
pub fn read_at_most(file: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let file = File::open(file)?;
    let too_large =
        || io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over {mebibytes} MiB"));
    let (length, limit) = (file.metadata()?.len(), mebibytes << 20);
    if length > limit {
        return Err(too_large());
    }
    // A pipe or a device has no length.
    let mut bytes = Vec::with_capacity(length as usize);
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        Err(too_large())
    } else {
        Ok(bytes)
    }
}

/// The text of a file in UTF-8 or UTF-16, without its byte order mark. The error names the line
/// and the cause; the caller names the file.
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => return Err(at(b"", "this is UTF-32")),
        [0xEF, 0xBB, 0xBF, rest @ ..] => utf8(rest)?.into(),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes)?.into(),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes)?.into(),
        _ if is_often_zero(bytes, 1) => utf16(bytes, u16::from_le_bytes)?.into(),
        _ if is_often_zero(bytes, 0) => utf16(bytes, u16::from_be_bytes)?.into(),
        _ => Cow::from(utf8(bytes)?),
    };
    match text.find('\0') {
        Some(nul) => Err(at(&text.as_bytes()[..nul], "a NUL character, so this is not text")),
        None => Ok(text),
    }
}

/// The text of a file that may hold any bytes: UTF-8 where it is valid, and Latin-1 elsewhere.
pub(crate) fn decode_leniently(bytes: &[u8]) -> String {
    let chunks = bytes.utf8_chunks();
    chunks
        .flat_map(|it| it.valid().chars().chain(it.invalid().iter().map(|&byte| char::from(byte))))
        .collect()
}

/// Whether this half of each pair of bytes looks like the high one of UTF-16: zero for ASCII.
fn is_often_zero(bytes: &[u8], half: usize) -> bool {
    let (pairs, _) = bytes[..bytes.len().min(SAMPLE)].as_chunks::<2>();
    let zeros = |half: usize| pairs.iter().filter(|pair| pair[half] == 0).count();
    zeros(half) > zeros(1 - half) && zeros(half) * 4 >= pairs.len()
}

fn utf8(bytes: &[u8]) -> Result<&str, String> {
    str::from_utf8(bytes).map_err(|error| {
        let (before, rest) = bytes.split_at(error.valid_up_to());
        match error.error_len() {
            Some(_) => at(before, &format!("the byte 0x{:02X} is not valid UTF-8", rest[0])),
            None => at(before, "the file ends in the middle of a UTF-8 character"),
        }
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, leftover) = bytes.as_chunks::<2>();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|error| {
            let half = error.unpaired_surrogate();
            at(text.as_bytes(), &format!("0x{half:04X} is only half of a UTF-16 character"))
        })?);
    }
    if !leftover.is_empty() {
        return Err(at(text.as_bytes(), "the file ends in the middle of a UTF-16 character"));
    }
    Ok(text)
}

fn at(before: &[u8], cause: &str) -> String {
    let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
    format!("line {line}: {cause}; save the file as UTF-8")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encode(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        for text in ["", "a", "{\"é\": \"名😀\"}\r\n", "一.py\nĀ.py\n"] {
            for saved in [text.to_owned(), format!("\u{feff}{text}")] {
                assert!(matches!(decode(saved.as_bytes()), Ok(Cow::Borrowed(it)) if it == text));
                assert_eq!(decode(&encode(&saved, u16::to_le_bytes)).unwrap(), text);
                assert_eq!(decode(&encode(&saved, u16::to_be_bytes)).unwrap(), text);
            }
        }
    }

    #[test]
    fn an_error_names_the_line_and_the_cause() {
        let cases: [(&[u8], &str); 7] = [
            (b"a\ncaf\xe9\n", "line 2: the byte 0xE9 is not valid UTF-8"),
            (b"a\n\n\xc3", "line 3: the file ends in the middle of a UTF-8"),
            (b"\xff\xfe\n\0a", "line 2: the file ends in the middle of a UTF-16"),
            (b"\xff\xfe\n\0\0\xd8a\0", "line 2: 0xD800 is only half"),
            (b"\xff\xfe\0\0a\0\0\0", "line 1: this is UTF-32"),
            (b"a\0\0\0b\0\0\0", "line 1: a NUL"),
            (b"plain text\nwith one \0", "line 2: a NUL"),
        ];
        for (bytes, expected) in cases {
            let message = decode(bytes).unwrap_err();
            assert!(message.starts_with(expected), "{message}");
        }
    }
}
