//! Answers which units the observations of a trace stand for.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::facts::Extent;
use super::vocabulary::is_inert_file;
use super::{Facts, LinkedFile, ids};

/// With more functions than this in doubt, as in minified code, the whole file stands for them.
const MAX_CANDIDATES: usize = 32;

/// A place in the original source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Position {
    /// From 1.
    pub line: u32,
    /// From 0, in UTF-16 code units.
    pub column: u32,
}

impl Facts {
    /// The symbols of the units that own the function that starts at `at`, as V8 or a source map
    /// gives it. A position that is slightly off gives the functions around it too. `None` if
    /// there is no telling: the test then depends on [`CODE`](super::ids::CODE).
    ///
    /// Do not ask for a module's own wrapper, or for generated code that maps to nothing.
    pub fn code_at(&self, at: Position) -> Option<Vec<&str>> {
        // A map without columns points at the indentation before a statement.
        let reaches = |start: Position| start <= at || start.line == at.line;
        let first = self.statements.partition_point(|it| it.1 < at);
        let (start, _) = *self.statements.get(first).filter(|it| reaches(it.0))?;
        let last = self.statements.partition_point(|it| it.0 <= at).max(first + 1) - 1;
        let end = self.statements[last].1;

        let index = |before: Position| self.extents.partition_point(|it| it.start < before);
        let next = self.extents.partition_point(|it| it.start <= at);
        let around = self.extents[index(start).min(next)..next].iter().rfind(|it| at < it.end);
        let on_line = index(Position { column: 0, ..at })..index(Position {
            line: at.line.saturating_add(1),
            column: 0,
        });
        let mut found: Vec<&Extent> = around.into_iter().collect();
        match around.filter(|it| at < it.head) {
            // In `a => b => c`, the place of the second function is easily taken for the first's.
            Some(hit) if !hit.leads => {
                found.extend(
                    self.extents[next..on_line.end].iter().take_while(|it| it.start < hit.end),
                );
            }
            Some(_) => found.extend(&self.extents[next..on_line.end]),
            None => {
                found.extend(&self.extents[on_line]);
                found.extend(self.extents.get(next).filter(|it| it.start < end));
            }
        }
        let symbol = |it: &Extent| self.outline.pieces[it.piece as usize].symbol.as_str();
        let mut symbols: Vec<&str> = found.into_iter().map(symbol).collect();
        symbols.sort_unstable();
        symbols.dedup();
        if symbols.is_empty() {
            symbols.push(ids::MODULE);
        }
        (symbols.len() <= MAX_CANDIDATES).then_some(symbols)
    }
}

/// Those of the files that one test loaded which something may have imported out of analysis's
/// sight, so that any of their exports may be in use. `loaded` has all of the project's files that
/// it loaded, with the links of those that are sources. `is_installed` knows packages by name.
/// `imported` has what the runner saw each file import, if it tells.
pub fn unseen_loads<'a>(
    loaded: &[(&'a str, Option<&LinkedFile>)],
    imported: &[(&str, &str)],
    is_installed: impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    let sources = || loaded.iter().filter_map(|it| it.1);
    // A name that is no package was resolved by something that analysis does not know.
    let blind = loaded.iter().any(|(path, links)| links.is_none() && !is_inert_file(path))
        || sources().flat_map(|it| &it.packages).any(|name| !is_installed(name));
    let seen: FxHashSet<&str> = sources().flat_map(|it| &it.imports).map(String::as_str).collect();
    let computed: FxHashSet<&String> = sources().flat_map(|it| &it.computed).collect();
    // A plugin may add an import.
    let links: FxHashMap<&str, &LinkedFile> =
        loaded.iter().filter_map(|it| Some((it.0, it.1?))).collect();
    let is_added = |(from, to): &&(&str, &str)| {
        links.get(from).is_some_and(|it| it.imports.binary_search_by(|it| (**it).cmp(to)).is_err())
    };
    let added: FxHashSet<&str> = imported.iter().filter(is_added).map(|it| it.1).collect();
    let unseen = |path: &&str| {
        blind
            || !seen.contains(path)
            || added.contains(path)
            || path.contains("__mocks__/")
            || computed.iter().any(|start| path.starts_with(*start))
    };
    loaded.iter().map(|it| it.0).filter(unseen).collect()
}
