//! What the text of a shell script tells of the files that it uses.

use std::collections::BTreeSet;
use std::path::Path;

use super::on_path;
use super::steps::name_of;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];

/// The programs of the system that use no file but those which their arguments name.
#[rustfmt::skip]
const PLAIN_TOOLS: [&str; 58] = [
    "basename", "cat", "cd", "chmod", "cmp", "comm", "cp", "cut", "date", "diff", "dirname", "echo",
    "egrep", "expr", "false", "fgrep", "grep", "gunzip", "gzip", "head", "hexdump", "kill", "ln",
    "md5sum", "mkdir", "mktemp", "mv", "od", "paste", "printenv", "printf", "pwd", "readlink",
    "realpath", "rev", "rm", "rmdir", "sed", "seq", "sha1sum", "sha256sum", "sleep", "sort", "stat",
    "tail", "tee", "test", "touch", "tr", "true", "uname", "uniq", "valgrind", "wc", "which", "xxd",
    "yes", "[",
];

/// The variables that name a compiler or a build tool by custom.
const TOOL_VARIABLES: [&str; 3] = ["CC", "CXX", "MAKE"];

/// The words after which a command still has to be named.
const KEYWORDS: [&str; 15] = [
    "{", "command", "timeout", "if", "then", "else", "elif", "do", "while", "until", "!", "exec",
    "eval", "env", "time",
];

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
    let mut words = words.skip_while(|word| {
        KEYWORDS.contains(word)
            || word.contains('=')
            || word.starts_with(|it: char| it == '-' || it.is_ascii_digit())
    });
    let program = words.next().unwrap_or_default();
    let name = name_of(Path::new(program));
    // A word that no program of the system has as its name is the script's own, or no command at all.
    let variable = name.strip_prefix('$').map(|it| it.trim_matches(['{', '}']));
    let is_of_system = match variable {
        Some(variable) => {
            TOOL_VARIABLES.contains(&variable) || on_path(&variable.to_lowercase()).is_some()
        }
        None if program.contains('/') && !program.starts_with('/') => false,
        None => !name.is_empty() && on_path(name).is_some(),
    };
    let tool = variable.map_or_else(|| name.to_owned(), str::to_lowercase);
    let is_recursive = |word: &str| word.starts_with('-') && word.contains(['r', 'R']);
    // `*.c` or `*_test`, but not the `*)` of a case or the `%.*}` of an expansion.
    let is_glob =
        |rest: &str| rest.trim_start_matches(['.', '_', '-']).starts_with(char::is_alphanumeric);
    is_of_system && !PLAIN_TOOLS.contains(&&*tool) && !is_shell(&tool)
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
