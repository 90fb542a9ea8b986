//! Splits C and C++ into tokens, without preprocessing it.

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Code(&'a str),
    /// The tokens after a `#`.
    Directive(Vec<&'a str>),
}

pub(super) fn is_name(token: &str) -> bool {
    token.starts_with(|character: char| is_word(character) && !character.is_ascii_digit())
        && token.chars().all(is_word)
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

/// The length of the quoted text that `rest` starts with. One that is not closed ends with its line.
fn quoted(rest: &str) -> usize {
    let (bytes, mut at) = (rest.as_bytes(), 1);
    while let Some(&byte) = bytes.get(at).filter(|&&byte| byte != b'\n') {
        if byte == bytes[0] {
            return at + 1;
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    at.min(rest.len())
}

fn length(rest: &str, first: char) -> usize {
    if first == '"' || first == '\'' {
        return quoted(rest);
    } else if !is_word(first) {
        return if rest.starts_with("::") || rest.starts_with("##") { 2 } else { first.len_utf8() };
    }
    let in_word = |character: char| {
        is_word(character) || first.is_ascii_digit() && matches!(character, '.' | '\'')
    };
    let (word, after) =
        rest.split_at(rest.find(|character| !in_word(character)).unwrap_or(rest.len()));
    let raw = after.strip_prefix('"').filter(|_| ["R", "LR", "uR", "UR", "u8R"].contains(&word));
    let end = raw.and_then(|raw| raw.split_once('(')).map(|(mark, _)| format!("){mark}\""));
    word.len() + end.and_then(|end| Some(after.find(&end)? + end.len())).unwrap_or(0)
}

/// `text` has had its continued lines joined.
pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut found, mut rest) = (Vec::new(), text);
    let (mut starts_line, mut in_directive) = (true, false);
    while let Some(first) = rest.chars().next() {
        let taken = if first.is_whitespace() || first == '\u{feff}' {
            starts_line |= first == '\n';
            in_directive &= first != '\n';
            first.len_utf8()
        } else if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").map_or(rest.len(), |end| end + 4)
        } else {
            let token = &rest[..length(rest, first)];
            match found.last_mut() {
                Some(Token::Directive(words)) if in_directive => words.push(token),
                _ if starts_line && token == "#" => {
                    in_directive = true;
                    found.push(Token::Directive(Vec::new()));
                }
                _ => found.push(Token::Code(token)),
            }
            starts_line = false;
            token.len()
        };
        rest = &rest[taken..];
    }
    found
}
