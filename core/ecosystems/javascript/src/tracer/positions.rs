//! Maps offsets in the code that ran to positions in its source.

use std::path::Path;

use oxc_sourcemap::{SourceMap, Token};

use super::trace::Layout;
use crate::analysis::Position;

/// A variable of the function that Istanbul adds, and how far from it that function's marks lie.
const COUNTERS: &str = "actualCoverage";
const COUNTERS_LINES: u32 = 4;

pub(super) enum Positions {
    /// The code is the source, whose lines start at these offsets.
    Same(Vec<u32>),
    /// The offsets at which lines start, and the offsets that the source map knows, sorted.
    Mapped(Vec<u32>, Vec<(u32, Position)>),
}

fn line_starts(lengths: impl Iterator<Item = u32>) -> Vec<u32> {
    let ends = lengths.scan(0, |offset, length| {
        *offset += length + 1;
        Some(*offset)
    });
    [0].into_iter().chain(ends).collect()
}

fn units(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}

impl Positions {
    /// For code of `length` that nothing is known to have transformed. A different length shows
    /// that something has.
    pub fn same(source: &str, length: u32) -> Option<Self> {
        let bare = source.strip_prefix('\u{feff}').unwrap_or(source);
        let text = [source, bare].into_iter().find(|it| units(it) == length)?;
        Some(Self::Same(line_starts(text.split('\n').map(units))))
    }

    /// `None` unless the map leads to this very source.
    pub fn mapped(path: &str, source: &str, layout: &Layout) -> Option<Self> {
        let map = SourceMap::from_json_string(&layout.map).ok()?;
        let starts = line_starts(layout.lines.iter().copied());
        let is_ours = |id: u32| match map.get_source_content(id) {
            Some(text) => {
                text.trim_start_matches('\u{feff}') == source.trim_start_matches('\u{feff}')
            }
            None => map
                .get_source(id)
                .is_some_and(|it| Path::new(it).file_name() == Path::new(path).file_name()),
        };
        if !(0..map.get_sources().len() as u32).all(is_ours) {
            return None;
        }
        // Babel maps the function that holds Istanbul's counters to a place in its own template.
        let names_counters = |it: &Token| {
            it.get_name_id().and_then(|id| map.get_name(id)) == Some(COUNTERS)
                && !source.contains(COUNTERS)
        };
        let added = map.get_tokens().find(names_counters);
        let is_added = |it: &Token| {
            added.is_some_and(|added| {
                (it.get_src_line(), it.get_src_col()) == (added.get_src_line(), added.get_src_col())
                    && it.get_dst_line().abs_diff(added.get_dst_line()) <= COUNTERS_LINES
            })
        };
        let mut marks = Vec::new();
        for token in map.get_tokens().filter(|it| it.get_source_id().is_some() && !is_added(it)) {
            let offset = starts.get(token.get_dst_line() as usize)? + token.get_dst_col();
            let at = Position { line: token.get_src_line() + 1, column: token.get_src_col() };
            marks.push((offset, at));
        }
        marks.sort_by_key(|it| it.0);
        // Vite starts a map with two marks that stand for nothing, ahead of the code that it adds.
        if layout.map.contains("\"AAAA,CAAA;") {
            marks.retain(|it| it.0 > 1);
        }
        (!marks.is_empty()).then_some(Self::Mapped(starts, marks))
    }

    /// Where the function between two offsets starts; `None` if a transform added it.
    pub fn start_of(&self, (start, end): (u32, u32)) -> Option<Position> {
        let (Self::Same(starts) | Self::Mapped(starts, _)) = self;
        let line = starts.partition_point(|&it| it <= start);
        let Self::Mapped(_, marks) = self else {
            return Some(Position { line: line as u32, column: start - starts[line - 1] });
        };
        let next = marks.partition_point(|it| it.0 < start);
        // A coarse map marks only where a statement or a line starts.
        let before = || marks[..next].last().filter(|it| it.0 >= starts[line - 1]);
        marks.get(next).filter(|it| it.0 < end).or_else(before).map(|it| it.1)
    }
}
