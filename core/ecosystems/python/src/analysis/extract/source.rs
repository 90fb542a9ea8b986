//! Source bytes as Python reads them, their lines, and hashes of syntax.

use std::borrow::Cow;

use ruff_python_ast::token::{TokenKind, Tokens};
use ruff_text_size::{Ranged, TextSize};

// Of the parser's comparable trees, which leave out layout, comments, quotes and brackets.
pub(in crate::analysis) use testwake_ecosystem::hashing::hash;

const MAX_BYTES: usize = 32 << 20;

/// Python's own compiler gives up long before this.
const MAX_DEPTH: usize = 10_000;

/// Applies the coding declaration, and makes every line end `\n` as Python does, in strings too.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_BYTES >> 20));
    }
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let text = match coding(bytes).as_deref() {
        None | Some("utf8" | "utf8sig" | "u8") => str::from_utf8(bytes).ok().map(Cow::Borrowed),
        Some("latin1" | "iso88591" | "l1") => Some(encoding_rs::mem::decode_latin1(bytes)),
        Some(other) => [other.to_owned(), other.replace("euc", "euc-"), other.replace('t', "t_")]
            .iter()
            .find_map(|label| encoding_rs::Encoding::for_label(label.as_bytes()))
            .and_then(|it| it.decode_without_bom_handling_and_without_replacement(bytes)),
    };
    let text = text.ok_or("it is not in UTF-8, or in a known encoding that it declares")?;
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    })
}

/// The encoding that a comment on the first two lines declares, in lower-case letters and digits.
fn coding(bytes: &[u8]) -> Option<String> {
    bytes.split(|&byte| byte == b'\n').take(2).find_map(|line| {
        let line = String::from_utf8_lossy(line.trim_ascii_start().strip_prefix(b"#")?);
        let (_, rest) = line.split_once("coding:").or_else(|| line.split_once("coding="))?;
        let name = rest.split_whitespace().next()?.chars();
        let name = name.take_while(|&c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        Some(name.filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect())
    })
}

/// Bounds the depth of the syntax tree from above: within brackets, each token since the last
/// comma could add a level, and so could each indent.
pub(super) fn nests_too_deep(tokens: &Tokens) -> bool {
    let (mut outer, mut depth) = (vec![0], 0);
    for token in tokens.iter() {
        match token.kind() {
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace | TokenKind::Indent => {
                depth += 1;
                outer.push(depth);
            }
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace | TokenKind::Dedent => {
                if outer.len() > 1 {
                    depth = outer.pop().unwrap_or_default();
                }
            }
            TokenKind::Comma | TokenKind::Newline => depth = outer[outer.len() - 1],
            TokenKind::Comment | TokenKind::NonLogicalNewline | TokenKind::String => {}
            _ => depth += 1,
        }
        if depth > MAX_DEPTH {
            return true;
        }
    }
    false
}

pub(super) struct Lines(Vec<u32>);

impl Lines {
    pub fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset as u32).collect())
    }

    /// From 1.
    pub fn at(&self, offset: TextSize) -> u32 {
        self.0.partition_point(|&end| end < offset.to_u32()) as u32 + 1
    }

    pub fn span(&self, node: &impl Ranged) -> (u32, u32) {
        (self.at(node.start()), self.at(node.end()))
    }
}
