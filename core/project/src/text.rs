//! Decodes text files as editors and shells save them.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The content of a file, unless it is over `mebibytes`.
pub fn read_at_most(file: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let file = File::open(file)?;
    let too_large =
        || io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over {mebibytes} MiB"));
    let (length, limit) = (file.metadata()?.len(), mebibytes << 20);
    if length > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length as usize)?;
    // A pipe or a device has no length.
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        Err(too_large())
    } else {
        Ok(bytes)
    }
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark. The error names the line and
/// the cause; the caller names the file.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text);
    }
    let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    let line = 1 + before.matches('\n').count();
    Err(format!("line {line}: this is not valid {}; save the file as UTF-8", encoding.name()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_alone_decides_the_encoding() {
        for text in ["", "a\0b\0", "{\"é\": \"名😀\"}\r\n"] {
            let marked = format!("\u{feff}{text}");
            let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
            let (little, big) = (utf16(u16::to_le_bytes), utf16(u16::to_be_bytes));
            for bytes in [Vec::from(text), Vec::from(marked.as_str()), little, big] {
                assert_eq!(decode(&bytes).unwrap(), text);
            }
        }
    }

    #[test]
    fn an_error_names_the_line_and_the_cause() {
        let message = |bytes| decode(bytes).unwrap_err();
        assert!(message(b"a\ncaf\xe9\n").starts_with("line 2: this is not valid UTF-8"));
        assert!(message(b"\xff\xfe\n\0a").starts_with("line 2: this is not valid UTF-16LE"));
    }
}
