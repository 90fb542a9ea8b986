//! What is read from the text and not from the tree: sizes, positions and comments.

use oxc_ast::ast::Program;
use testwake_ecosystem::hashing::hash;

use crate::analysis::Position;

/// Comments with these in them steer a compiler or a runner.
const PRAGMAS: [&str; 6] = ["@jest-", "@vite", "@jsx", "@flow", "@module-tag", "@babel"];

/// At least the number of tokens that can open a level of nesting.
pub(super) fn most_tokens(text: &str) -> usize {
    let mut in_word = false;
    let opens = |byte: &u8| {
        let was_in_word = std::mem::replace(&mut in_word, byte.is_ascii_alphanumeric());
        if in_word { !was_in_word } else { !b" \t\r\n)]},;'\"".contains(byte) }
    };
    text.bytes().filter(opens).count()
}

pub(super) fn pragmas<'a>(program: &Program<'a>) -> Vec<&'a str> {
    let comments = program.comments.iter().map(|it| it.span.source_text(program.source_text));
    comments.filter(|text| PRAGMAS.iter().any(|pragma| text.contains(pragma))).collect()
}

/// The hash of the text without comments and indentation, unless a type checker reads those.
pub(super) fn typed(program: &Program<'_>) -> u64 {
    let text = program.source_text;
    if !program.source_type.is_typescript() || text.contains("@ts-") || text.contains("/// <") {
        return hash(&text);
    }
    let (mut code, mut from) = (String::with_capacity(text.len()), 0);
    for comment in &program.comments {
        code.extend([&text[from..comment.span.start as usize], " "]);
        from = comment.span.end as usize;
    }
    code.push_str(&text[from..]);
    hash(&code.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>())
}

/// The positions of some byte offsets.
pub(super) struct Positions(Vec<(u32, Position)>);

impl Positions {
    /// `None` if the text has line breaks that tools count in different ways.
    pub fn of(text: &str, mut offsets: Vec<u32>) -> Option<Self> {
        let lone_return = text.split('\r').skip(1).any(|rest| !rest.starts_with('\n'));
        if lone_return || text.contains('\u{2028}') || text.contains('\u{2029}') {
            return None;
        }
        offsets.sort_unstable();
        let (mut from, mut at) = (0, Position { line: 1, column: 0 });
        let advance = |offset: u32| {
            for byte in &text.as_bytes()[from..offset as usize] {
                match byte {
                    b'\n' => at = Position { line: at.line + 1, column: 0 },
                    0x80..0xC0 => {}
                    0xF0.. => at.column += 2,
                    _ => at.column += 1,
                }
            }
            from = offset as usize;
            (offset, at)
        };
        Some(Self(offsets.into_iter().map(advance).collect()))
    }

    pub fn at(&self, offset: u32) -> Position {
        self.0[self.0.partition_point(|it| it.0 < offset)].1
    }
}

/// Whether only blanks are before `offset` on its line.
pub(super) fn leads_line(text: &str, offset: u32) -> bool {
    let before = text[..offset as usize].trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}
