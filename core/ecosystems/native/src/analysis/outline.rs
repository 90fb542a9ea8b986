//! What a C or C++ file says outside its function bodies. Only that decides which symbols its
//! object defines, and whether it has constructors.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::Xxh3;

use super::tokens::{Token, is_name, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    C,
    Cxx,
    /// Of either language.
    Header,
}

impl Dialect {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "c" => Self::C,
            "cc" | "cpp" | "cxx" | "c++" | "C" => Self::Cxx,
            "h" | "hh" | "hpp" | "hxx" | "h++" | "H" | "inl" | "ipp" | "tpp" | "tcc" => {
                Self::Header
            }
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Directive,
    /// A function with a body, which is left out.
    Function,
    Declaration,
    /// Text whose structure is not understood.
    Unknown,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Item {
    pub kind: Kind,
    /// The conditions and namespaces around it.
    pub context: Vec<String>,
    pub tokens: Vec<String>,
}

pub struct Outline {
    pub(super) dialect: Dialect,
    pub(super) items: Vec<Item>,
}

/// An open `#if`.
struct Condition<'a> {
    tokens: Vec<&'a str>,
    /// The reader's place at its start, which each branch starts from.
    depth: usize,
    body: Option<usize>,
    pending: Vec<&'a str>,
}

#[derive(Default)]
struct Reader<'a> {
    items: Vec<Item>,
    conditions: Vec<Condition<'a>>,
    scopes: Vec<Vec<&'a str>>,
    /// The tokens of the item being read.
    pending: Vec<&'a str>,
    /// The brackets that are open in it, or the braces in a body.
    depth: usize,
    /// The number of the function whose body is being skipped.
    body: Option<usize>,
    confused: bool,
}

fn owned<'a>(tokens: impl IntoIterator<Item = &'a &'a str>) -> Vec<String> {
    tokens.into_iter().map(|&token| token.to_owned()).collect()
}

/// The tokens that no bracket encloses, with the outermost brackets.
pub(super) fn outer<T: AsRef<str>>(tokens: &[T]) -> Vec<&str> {
    let mut depth = 0_usize;
    let outside = |token: &&str| {
        depth = depth.saturating_sub(usize::from(matches!(*token, ")" | "]" | "}")));
        let is_outer = depth == 0;
        depth += usize::from(matches!(*token, "(" | "[" | "{"));
        is_outer
    };
    tokens.iter().map(AsRef::as_ref).filter(outside).collect()
}

impl Outline {
    pub fn new(text: &[u8], dialect: Dialect) -> Self {
        let text = String::from_utf8_lossy(text).replace("\\\r\n", "").replace("\\\n", "");
        let mut reader = Reader::default();
        for token in tokens(&text) {
            match token {
                Token::Directive(words) => reader.directive(words),
                Token::Code(token) if reader.body.is_some() => reader.in_body(token),
                Token::Code(token) => reader.code(token),
            }
        }
        reader.finish(Kind::Unknown);
        if reader.confused || reader.depth > 0 || !reader.scopes.is_empty() {
            let tokens = vec![text.replace('\r', "")];
            reader.items.push(Item { kind: Kind::Unknown, context: Vec::new(), tokens });
        }
        Self { dialect, items: reader.items }
    }

    /// The same for two texts that differ only in function bodies, comments and layout.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = Xxh3::new();
        self.items.hash(&mut hasher);
        hasher.finish()
    }
}

impl<'a> Reader<'a> {
    fn add(&mut self, kind: Kind, tokens: &[&str]) {
        let conditions = self.conditions.iter().map(|condition| &condition.tokens);
        let context = owned(conditions.chain(&self.scopes).flatten());
        self.items.push(Item { kind, context, tokens: owned(tokens) });
    }

    fn finish(&mut self, kind: Kind) {
        let tokens = std::mem::take(&mut self.pending);
        if !tokens.is_empty() {
            self.add(kind, &tokens);
        }
    }

    fn directive(&mut self, words: Vec<&'a str>) {
        let name = words.first().copied().unwrap_or_default();
        let is_branch = name.starts_with("el");
        if !(name.starts_with("if") || is_branch || name == "endif") {
            return self.add(Kind::Directive, &words);
        }
        if self.body.is_none() && !self.pending.is_empty() {
            self.add(Kind::Directive, &words);
        }
        if name.starts_with("if") {
            let (depth, body, pending) = (self.depth, self.body, self.pending.clone());
            return self.conditions.push(Condition { tokens: words, depth, body, pending });
        }
        let Some(mut open) = self.conditions.pop() else {
            self.confused = true;
            return;
        };
        if is_branch {
            if open.body.is_none() && self.pending != open.pending {
                self.finish(Kind::Unknown);
            }
            (self.depth, self.body, self.pending) = (open.depth, open.body, open.pending.clone());
            open.tokens.extend(words);
            self.conditions.push(open);
        }
    }

    fn in_body(&mut self, token: &'a str) {
        match token {
            "{" => self.depth += 1,
            "}" => self.depth -= 1,
            // These can define a symbol from anywhere.
            "__attribute__" | "asm" | "__asm" | "__asm__" | "_Pragma" => {
                self.add(Kind::Unknown, &[token]);
            }
            _ => {}
        }
        self.body = self.body.filter(|_| self.depth > 0);
    }

    fn code(&mut self, token: &'a str) {
        match token {
            "{" if self.depth == 0 && self.opens_scope() => {
                self.scopes.push(std::mem::take(&mut self.pending));
            }
            "{" if self.depth == 0 && self.opens_body() => {
                self.finish(Kind::Function);
                (self.depth, self.body) = (1, Some(self.items.len()));
            }
            "}" if self.depth == 0 => {
                self.finish(Kind::Unknown);
                self.confused |= self.scopes.pop().is_none();
            }
            ";" if self.depth == 0 => self.finish(Kind::Declaration),
            _ => {
                match token {
                    "(" | "[" | "{" => self.depth += 1,
                    ")" | "]" | "}" if self.depth == 0 => self.confused = true,
                    ")" | "]" | "}" => self.depth -= 1,
                    _ => {}
                }
                self.pending.push(token);
            }
        }
    }

    fn opens_scope(&self) -> bool {
        let linkage = matches!(self.pending[..], [.., "extern", name] if name.starts_with('"'));
        linkage || outer(&self.pending).contains(&"namespace")
    }

    fn opens_body(&self) -> bool {
        const AFTER_PARAMETERS: [&str; 6] = [")", "const", "noexcept", "override", "try", "&"];
        let outer = outer(&self.pending);
        let (has, last) =
            (|token| outer.contains(&token), outer.last().copied().unwrap_or_default());
        // In `A() : b{1} {`, the first brace is a member's.
        let ends_head = AFTER_PARAMETERS.contains(&last)
            || has(":") && last == "}"
            || !has(":") && has("-") && (is_name(last) || last == ">" || last == "*");
        let is_type = matches!(outer[..], [.., "struct" | "union" | "class" | "enum", _, "(", ")"]);
        has("(") && ends_head && !is_type && (!has("=") || has("operator") || has("template"))
    }
}
