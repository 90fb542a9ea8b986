//! Joins another store into this one. The order of merges does not matter, nor does a repeat.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rusqlite::{Connection, OptionalExtension};
use rustc_hash::{FxHashMap, FxHashSet};
use testwake_graph::{Digest, Page};

use crate::evidence::pass_at;
use crate::outcomes::Outcomes;
use crate::pages::{digest_at, load};
use crate::traces::{shared_edges, shared_page, trace_page, trace_units};
use crate::{Collection, Pass, SelectionRow, Store, Writer, rows};

type Result<T> = rusqlite::Result<T>;

/// What a missing page gives, too.
const DAMAGED: rusqlite::Error = rusqlite::Error::QueryReturnedNoRows;

struct Merge<'a> {
    to: &'a Writer<'a>,
    from: &'a Connection,
    /// Our number for each of theirs, and our page for each of their traces and shared pages.
    numbers: FxHashMap<u32, u32>,
    renumbered: FxHashMap<(Digest, bool), Digest>,
    copied: FxHashSet<Digest>,
}

/// The passes of one test, each with its stamp.
fn passes(connection: &Connection, platform: &str, id: &str) -> Result<Vec<(i64, Pass)>> {
    let sql = "SELECT stamp, snapshot, trace, shared FROM tests
               WHERE platform = ?1 AND id = ?2 AND snapshot NOT NULL
               UNION ALL SELECT stamp, snapshot, trace, shared FROM earlier_passes
               WHERE platform = ?1 AND id = ?2";
    rows(connection, sql, (platform, id), |row| Ok((row.get(0)?, pass_at(row, 1)?)))
}

/// Whether a run has left the test unsettled, so that its passes are not to be trusted.
fn is_unsettled(connection: &Connection, platform: &str, id: &str) -> Result<bool> {
    let sql = "SELECT outcomes FROM tests WHERE platform = ? AND id = ? AND failing";
    let found = rows(connection, sql, (platform, id), |row| Outcomes::at(row, 0))?;
    Ok(found.iter().any(Outcomes::is_unsettled))
}

impl Writer<'_> {
    /// Takes the evidence, misses and saved selections of `other`, with the heads and settings
    /// whose names `travels` accepts. `other` must be another store than this writer's.
    pub fn merge(&self, other: &Store, travels: impl Fn(&str) -> bool) -> Result<()> {
        let from = other.connection.lock();
        let (numbers, renumbered, copied) = Default::default();
        let mut merge = Merge { to: self, from: &from, numbers, renumbered, copied };
        merge.tests()?;
        merge.collections()?;
        merge.named(&travels)?;
        merge.selections()?;
        let sql = "SELECT test, unit, selection FROM misses";
        for miss in rows(&from, sql, [], |row| <(String, String, String)>::try_from(row))? {
            self.execute("INSERT OR IGNORE INTO misses VALUES (?, ?, ?)", miss)?;
        }
        self.drop_tests_no_longer_collected()
    }

    /// One store may still have a test that the other has seen go.
    fn drop_tests_no_longer_collected(&self) -> Result<()> {
        let sql = "SELECT platform, file, members, stamp FROM collections WHERE filter = ''";
        let read = |row: &rusqlite::Row<'_>| {
            Ok((
                row.get::<_, String>(0)?,
                row.get::<_, String>(1)?,
                digest_at(row, 2)?,
                row.get::<_, i64>(3)?,
            ))
        };
        for (platform, file, members, stamp) in rows(self.connection, sql, [], read)? {
            let members: FxHashSet<String> =
                postcard::from_bytes(&load(self.connection, members)?).map_err(|_| DAMAGED)?;
            let sql = "SELECT id FROM tests WHERE platform = ?1 AND id > ?2 || '::' AND id < ?2 || ':;' AND stamp < ?3";
            for id in rows(self.connection, sql, (&platform, &file, stamp), |row| {
                row.get::<_, String>(0)
            })? {
                if !members.contains(&id) {
                    self.drop_test(&platform, &id)?;
                }
            }
        }
        Ok(())
    }
}

impl Merge<'_> {
    fn tests(&mut self) -> Result<()> {
        let mut query =
            self.from.prepare("SELECT platform, id, failures, outcomes, stamp FROM tests")?;
        let mut found = query.query([])?;
        while let Some(row) = found.next()? {
            let (platform, id): (String, String) = (row.get(0)?, row.get(1)?);
            let (failures, theirs, stamp) = (row.get(2)?, Outcomes::at(row, 3)?, row.get(4)?);
            if self.to.adopt_outcomes(&platform, &id, &theirs, failures, stamp)? {
                self.join_passes(&platform, &id, &[])?;
                continue;
            }
            let sql = "UPDATE tests SET stamp = max(stamp, ?3)
                       WHERE platform = ?1 AND id = ?2 AND snapshot IS NULL";
            self.to.execute(sql, (&platform, &id, stamp))?;
            let ours_were_unsettled = is_unsettled(self.to.connection, &platform, &id)?;
            self.to.join_outcomes(&platform, &id, &theirs, failures)?;
            // The store that settled the test dropped its doubtful passes. The other still has them.
            let were_unsettled = ours_were_unsettled || theirs.is_unsettled();
            if were_unsettled && !is_unsettled(self.to.connection, &platform, &id)? {
                if ours_were_unsettled {
                    self.to.drop_passes(&platform, &id)?;
                }
                if theirs.is_unsettled() {
                    continue;
                }
            }
            self.join_passes(&platform, &id, &passes(self.to.connection, &platform, &id)?)?;
        }
        Ok(())
    }

    fn join_passes(&mut self, platform: &str, id: &str, ours: &[(i64, Pass)]) -> Result<()> {
        let mut all: BTreeMap<_, _> =
            ours.iter().map(|&(stamp, it)| ((stamp, it.snapshot), it)).collect();
        for (stamp, pass) in passes(self.from, platform, id)? {
            if let Entry::Vacant(new) = all.entry((stamp, pass.snapshot)) {
                new.insert(self.pass(pass)?);
            }
        }
        if all.len() <= ours.len() {
            return Ok(());
        }
        if !ours.is_empty() {
            self.to.drop_passes(platform, id)?;
        }
        all.into_iter()
            .try_for_each(|((stamp, _), pass)| self.to.set_latest_pass(platform, id, pass, stamp))
    }

    fn collections(&mut self) -> Result<()> {
        let sql = "SELECT platform, file, filter, snapshot, trace, shared, members, stamp FROM collections";
        let read = |row: &rusqlite::Row<'_>| {
            let it = Collection {
                file: row.get(1)?,
                filter: row.get(2)?,
                pass: pass_at(row, 3)?,
                members: digest_at(row, 6)?,
            };
            Ok((row.get::<_, String>(0)?, it, row.get::<_, i64>(7)?))
        };
        for (platform, mut it, stamp) in rows(self.from, sql, [], read)? {
            let sql = "SELECT 1 FROM collections WHERE platform = ? AND file = ? AND filter = ?
                       AND (stamp, snapshot) >= (?, ?)";
            if !self.to.connection.prepare_cached(sql)?.exists((
                &platform,
                &it.file,
                &it.filter,
                stamp,
                it.pass.snapshot.0,
            ))? {
                self.copy(it.members)?;
                it.pass = self.pass(it.pass)?;
                self.to.set_collection_at(&platform, &it, stamp)?;
            }
        }
        Ok(())
    }

    /// Of two heads or settings with one name, the one that was set last wins.
    fn named(&mut self, travels: &dyn Fn(&str) -> bool) -> Result<()> {
        for (table, column) in [("heads", "digest"), ("settings", "value")] {
            let sql = format!("SELECT name, {column}, stamp FROM {table}");
            for (name, value, stamp) in
                rows(self.from, &sql, [], |row| <(String, Vec<u8>, i64)>::try_from(row))?
            {
                let sql =
                    format!("SELECT 1 FROM {table} WHERE name = ? AND (stamp, {column}) >= (?, ?)");
                if !travels(&name)
                    || self.to.connection.prepare_cached(&sql)?.exists((&name, stamp, &value))?
                {
                    continue;
                }
                if table == "heads" {
                    self.copy(Digest(value.as_slice().try_into().map_err(|_| DAMAGED)?))?;
                }
                self.to.execute(
                    &format!("INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)"),
                    (name, value, stamp),
                )?;
            }
        }
        Ok(())
    }

    fn selections(&mut self) -> Result<()> {
        let theirs = crate::selections::all(self.from)?;
        theirs.iter().try_for_each(|it| self.copy(it.digest))?;
        let mut all: Vec<SelectionRow> = crate::selections::all(self.to.connection)?;
        all.extend(theirs);
        all.sort_by(|a, b| (a.time, &a.id).cmp(&(b.time, &b.id)));
        all.iter().try_for_each(|it| self.to.save_selection(it))
    }

    fn pass(&mut self, pass: Pass) -> Result<Pass> {
        self.copy(pass.snapshot)?;
        Ok(Pass {
            snapshot: pass.snapshot,
            trace: self.renumber(pass.trace, true)?,
            shared: self.renumber(pass.shared, false)?,
        })
    }

    fn renumber(&mut self, digest: Digest, is_trace: bool) -> Result<Digest> {
        if let Some(&ours) = self.renumbered.get(&(digest, is_trace)) {
            return Ok(ours);
        }
        let bytes = load(self.from, digest)?;
        let page = if is_trace {
            let units = trace_units(&bytes).ok_or(DAMAGED)?.into_iter();
            trace_page(units.map(|it| self.number(it)).collect::<Result<_>>()?)
        } else {
            let edges = shared_edges(&bytes).ok_or(DAMAGED)?.into_iter();
            shared_page(
                &edges
                    .map(|(from, to)| Ok((self.number(from)?, self.number(to)?)))
                    .collect::<Result<_>>()?,
            )
        };
        self.to.put([&page])?;
        self.renumbered.insert((digest, is_trace), page.digest);
        Ok(page.digest)
    }

    fn number(&mut self, theirs: u32) -> Result<u32> {
        if let Some(&ours) = self.numbers.get(&theirs) {
            return Ok(ours);
        }
        let mut query = self.from.prepare_cached("SELECT name FROM names WHERE number = ?")?;
        let ours = self.to.intern(&query.query_row([theirs], |row| row.get::<_, String>(0))?)?;
        self.numbers.insert(theirs, ours);
        Ok(ours)
    }

    /// Copies a page and all that it names, children first.
    fn copy(&mut self, root: Digest) -> Result<()> {
        let mut stack = vec![(root, None)];
        while let Some((digest, children)) = stack.pop() {
            if let Some(children) = children {
                self.to.put([&Page { digest, bytes: load(self.from, digest)?, children }])?;
                continue;
            }
            let sql = "SELECT children FROM pages WHERE digest = ?";
            let children_in = |it: &Connection| {
                it.prepare_cached(sql)?.query_row([digest.0], |row| row.get::<_, Vec<u8>>(0))
            };
            if self.copied.insert(digest) && children_in(self.to.connection).optional()?.is_none() {
                let children: Vec<Digest> =
                    children_in(self.from)?.as_chunks().0.iter().copied().map(Digest).collect();
                stack.push((digest, Some(children.clone())));
                stack.extend(children.into_iter().map(|it| (it, None)));
            }
        }
        Ok(())
    }
}
