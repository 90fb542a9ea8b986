//! Whether a value that a module reads while it loads is sure to be there.

use std::collections::BTreeSet;

use super::names::End;
use super::program::Program;
use super::unit::{Key, Unit};
use crate::analysis::facts::{Format, Kind, Path, Ref, Root, Usage, Value};

/// How reading a path while a module loads can turn out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reading {
    Constant,
    /// It cannot fail, but what it gives may depend on when it happens.
    Timely,
    Risky,
}

impl<'a> Program<'a> {
    pub fn reading(&'a self, file: u32, need: &'a Ref) -> Reading {
        let mut scratch = Unit::new(Key::Ambient);
        let ends = self.follow(file, &need.path, &mut scratch);
        let visited = scratch.dependencies.iter().filter_map(|&it| self.locate(it));
        let mut way = BTreeSet::from_iter(visited.map(|it| it.0).filter(|&it| it != file));
        let is_unfinished = way.iter().any(|&it| self.loads_unseen[it as usize]);
        if let Root::Request(request) = need.path.root {
            way.extend(&self.import(file, request).sources);
        }
        // Of two modules in a cycle, one runs before the other has set its exports.
        let cycles = way.iter().chain([&file]).map(|&it| self.cycle_of[it as usize]);
        let has_cycle = BTreeSet::from_iter(cycles).len() <= way.len();
        if has_cycle || is_unfinished || self.requires_default(file, &need.path) {
            return Reading::Risky;
        }
        let readings = ends.iter().map(|end| self.reading_of(file, end, need.usage));
        readings.max().unwrap_or(Reading::Risky)
    }

    /// `import` gives CommonJS a default export, and `require` does not.
    fn requires_default(&self, file: u32, path: &'a Path) -> bool {
        let aliased = |path: &&'a Path| match path.root {
            Root::Piece(piece) => match &self.piece(file, piece).kind {
                Kind::Binding { value: Value::Alias(next), .. } => Some(next),
                _ => None,
            },
            _ => None,
        };
        let outline = self.outline(file);
        // Aliases may form a circle.
        let paths = std::iter::successors(Some(path), aliased).take(outline.pieces.len());
        outline.format != Format::Module
            && paths.flat_map(|it| &it.members).any(|it| it == "default")
    }

    fn reading_of(&self, reader: u32, end: &End<'_>, usage: Usage) -> Reading {
        let (file, piece, members) = match (end, usage) {
            (End::Piece { file, piece, rest }, _) => (*file, *piece, rest.len()),
            (End::Namespace(_) | End::Builtin { rest: 0 }, Usage::Read) => {
                return Reading::Constant;
            }
            (End::Builtin { rest: 1 }, Usage::Read) => return Reading::Timely,
            _ => return Reading::Risky,
        };
        let Kind::Binding { value, fixed } = &self.piece(file, piece).kind else {
            return Reading::Risky;
        };
        let reading = match (value, *fixed, members, usage) {
            (Value::Literal, true, 0, Usage::Convert) => Reading::Constant,
            (Value::Literal | Value::Object { flat: true }, true, 1, Usage::Convert) => {
                Reading::Timely
            }
            (_, _, _, Usage::Convert) => Reading::Risky,
            (Value::Class { .. }, true, 0, _) => Reading::Constant,
            (_, _, _, Usage::Extend) => Reading::Risky,
            (Value::Function { .. } | Value::Literal, true, 0, _) => Reading::Constant,
            (_, _, 0, _) => Reading::Timely,
            (Value::Class { plain: true } | Value::Literal | Value::Object { .. }, true, 1, _) => {
                Reading::Timely
            }
            _ => Reading::Risky,
        };
        // A test may put a spy in the place of another module's export.
        let is_spied_on = *value != Value::Literal && usage == Usage::Read;
        let may_be_replaced = is_spied_on || self.outline(file).format != Format::Module;
        if file != reader && may_be_replaced { reading.max(Reading::Timely) } else { reading }
    }
}
