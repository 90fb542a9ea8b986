//! What the text of a shell script tells of the files that it uses.

use std::collections::BTreeSet;
use std::path::Path;

use super::steps::name_of;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];

/// Programs that find files by themselves, or run code that is not shell.
const EXPLORERS: [&str; 23] = [
    "find",
    "ls",
    "git",
    "xargs",
    "rg",
    "tar",
    "make",
    "ninja",
    "cmake",
    "ctest",
    "meson",
    "cc",
    "c++",
    "gcc",
    "g++",
    "clang",
    "clang++",
    "python",
    "python3",
    "perl",
    "ruby",
    "node",
    "run-parts",
];

/// The words after which a command still has to be named.
const KEYWORDS: [&str; 12] =
    ["if", "then", "else", "elif", "do", "while", "until", "!", "exec", "eval", "env", "time"];

#[derive(Default)]
pub(super) struct Script {
    /// Each word that may be the name of a file.
    pub names: BTreeSet<String>,
    /// The starts of names that end in a variable or a wildcard.
    pub prefixes: BTreeSet<String>,
    /// Whether it may use files that it does not name.
    pub explores: bool,
}

pub(super) fn is_shell(program: &str) -> bool {
    SHELLS.contains(&name_of(Path::new(program)))
}

/// Whether a file's first line names a shell.
pub(super) fn is_shell_script(text: &str) -> bool {
    let first = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    first.is_some_and(|line| line.split_whitespace().any(is_shell))
}

fn in_name(character: char) -> bool {
    character.is_alphanumeric() || "._+-".contains(character)
}

fn explores(command: &str) -> bool {
    let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    let mut words = words.skip_while(|word| KEYWORDS.contains(word) || word.contains('='));
    let program = words.next().unwrap_or_default();
    let name = name_of(Path::new(program)).trim_matches(['$', '{', '}']).to_lowercase();
    let is_recursive = |word: &str| word.starts_with('-') && word.contains(['r', 'R']);
    // `*.c` or `*_test`, but not the `*)` of a case or the `%.*}` of an expansion.
    let is_glob =
        |rest: &str| rest.trim_start_matches(['.', '_', '-']).starts_with(char::is_alphanumeric);
    EXPLORERS.contains(&name.as_str())
        || name == "cxx"
        || program == "for" && command.contains('*')
        || ["grep", "cp", "diff"].contains(&program) && words.any(is_recursive)
        || program != "rm" && command.split('*').skip(1).any(is_glob)
}

impl Script {
    pub fn add(&mut self, text: &str) {
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            self.explores |= line.split([';', '|', '&', '(', '`']).any(explores);
            for piece in line.split_inclusive(|character| !in_name(character)) {
                let name = piece.trim_end_matches(|character| !in_name(character));
                if name.len() > 1 && piece.ends_with(['$', '*', '?', '[', '{']) {
                    self.prefixes.insert(name.to_owned());
                }
                self.names.extend((!name.is_empty()).then(|| name.to_owned()));
                // The default in `${TOOL:-tool}`.
                self.names.extend(name.strip_prefix('-').map(str::to_owned));
            }
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        self.names.contains(name) || self.prefixes.iter().any(|prefix| name.starts_with(prefix))
    }
}
