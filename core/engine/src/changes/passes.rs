//! Changes since the snapshot of a pass.

use testwake_ecosystem::describing::{Change, ChangeKind};
use testwake_graph::{Graph, Provenance};
use testwake_model::ids::GENERATED;
use testwake_model::{FallbackKind, Result, Widening};

use super::files::change_set;
use super::set::ChangeSet;
use crate::snapshot::Snapshot;
use crate::stand_ins::{self, EARLIER};
use crate::view::View;

pub fn since_snapshot(view: &View<'_>, old: &Snapshot) -> Result<ChangeSet> {
    let mut difference = view.state.difference(view.project, view.source, old)?;
    let generated = Vec::from_iter(difference.units.extract_if(.., |id| id.starts_with(GENERATED)));
    let mut set = change_set(view, difference)?;
    // A generator may have read a file that the build does not declare.
    if set.has_unknown_file() {
        generated.iter().for_each(|id| set.add_unit(id));
    }
    // Nobody knows which text of these the pass stood on, so a build file's may have differed.
    if !old.uncertain_files.is_empty() {
        let edited = old.uncertain_files.iter().map(|path| (path.clone(), ChangeKind::Edited));
        set.widen(
            &view.source.consequences(&Change { paths: &Vec::from_iter(edited), diff: None })?,
        );
    }
    if old.layers != view.files()?.layers && !old.layers.is_empty() {
        add_lost_edges(view, old, &mut set)?;
    }
    Ok(set)
}

/// A change can take away the very edge that leads to it, so the declared graph of the pass's day
/// has a say too.
fn add_lost_edges(view: &View<'_>, old: &Snapshot, set: &mut ChangeSet) -> Result<()> {
    let layers = old.layers.iter().map(|&root| {
        stand_ins::without_traced(view.project, &view.project.layer(root)?, &view.own, EARLIER)
    });
    let graph = Graph::new(layers.collect::<Result<_>>()?);
    let mut explained = Vec::new();
    for path in set.paths.iter().filter(|path| view.project.on_disk(path).is_none()) {
        explained.extend(graph.find(path)?.map(|_| path.clone()));
    }
    set.widen(&Widening { explained, ..Widening::default() });
    if set.runs_everything() {
        return Ok(());
    }
    let mut seeds: Vec<&str> = set.seeds.iter().map(String::as_str).collect();
    for layer in graph.layers() {
        for path in &set.paths {
            seeds.extend(layer.ids_of_path(path)?);
        }
    }
    let (then, today) =
        (Provenance::derive(&graph, seeds)?, Provenance::derive(&view.graph, &set.seeds)?);
    let nearest = then.nearest_changes()?;
    for (number, test) in then.tests() {
        if today.find(test.id())?.is_none() && view.graph.find(test.id())?.is_some() {
            let unit = then.nodes()[nearest[number as usize] as usize].id();
            let message = format!(
                "{unit} changed, and some tests depended on it when they last passed, so they run"
            );
            set.fall_back(FallbackKind::LostEdge, Some(unit), message);
            set.fallback_tests.insert(test.id().to_owned());
        }
    }
    Ok(())
}
