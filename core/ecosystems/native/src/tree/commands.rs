//! The paths that a command line may name.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Disk;

/// Programs that start the compiler that follows them.
const COMPILER_LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

pub(super) struct Word {
    pub text: String,
    /// The folder that its command runs in.
    pub folder: Rc<Path>,
    pub is_program: bool,
}

/// The words of a shell command, without its `cd` and its operators.
pub(super) fn words(disk: &Disk, command: &str) -> Vec<Word> {
    let plainly = || command.split_whitespace().map(str::to_owned).collect();
    let mut texts = shlex::split(command).unwrap_or_else(plainly).into_iter();
    let (mut words, mut folder, mut is_program) = (Vec::new(), Rc::from(&*disk.build), true);
    while let Some(text) = texts.next() {
        if text == "cd" && is_program {
            folder = disk.real(&folder, &texts.next().unwrap_or_default()).into();
        } else if ["&&", "||", "|", ";"].contains(&text.as_str()) {
            is_program = true;
        } else {
            let launches =
                is_program && COMPILER_LAUNCHERS.iter().any(|launcher| text.ends_with(launcher));
            words.push(Word { text, folder: Rc::clone(&folder), is_program });
            is_program = launches;
        }
    }
    words
}

/// What an argument or a variable may name: all of it, an option's value, or the items of a list.
pub(super) fn paths_in(disk: &Disk, folder: &Path, text: &str) -> Vec<PathBuf> {
    let mut pieces = vec![text];
    pieces.extend(text.split(['=', ',', ':', ';']));
    pieces.extend(
        text.split(|character: char| {
            character.is_whitespace() || "=,:;'\"<>|&()".contains(character)
        }),
    );
    let attached = |piece: &&'_ str| piece.starts_with('-') && !piece.starts_with("--");
    let values: Vec<&str> =
        pieces.iter().copied().filter(attached).filter_map(|option| option.get(2..)).collect();
    pieces.extend(values.into_iter().filter(|value| value.contains(['/', '.'])));
    pieces.retain(|piece| !piece.is_empty() && !piece.starts_with('-'));
    pieces.sort_unstable();
    pieces.dedup();
    pieces
        .into_iter()
        .map(|piece| disk.real(folder, piece.strip_prefix('@').unwrap_or(piece)))
        .collect()
}

impl Word {
    pub fn paths(&self, disk: &Disk) -> Vec<PathBuf> {
        paths_in(disk, &self.folder, &self.text)
    }
}
