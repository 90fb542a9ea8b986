//! Changes since the snapshot of a pass.

use testwake_ecosystem::describing::{Change, ChangeKind};
use testwake_graph::{Digest, Graph, Provenance};
use testwake_model::ids::{ANY_CODE, GENERATED};
use testwake_model::{FallbackKind, Result, Widening};

use super::files::change_set;
use super::set::ChangeSet;
use crate::snapshot::Snapshot;
use crate::stand_ins::{self, EARLIER};
use crate::state::Difference;
use crate::view::View;

pub fn since_snapshot(view: &View<'_>, old: &Snapshot) -> Result<ChangeSet> {
    of_difference(view, old, view.state.difference(view.project, view.source, old)?)
}

/// `difference` is what differs from `old`, but for the built code.
pub(super) fn of_difference(
    view: &View<'_>,
    old: &Snapshot,
    mut difference: Difference,
) -> Result<ChangeSet> {
    let code = view.code.map(|code| code.built);
    if let Some((today, then)) = code.zip(old.code).filter(|(today, then)| today != then) {
        difference.units.extend(today.changed_since(view.project, then)?);
    }
    let generated = Vec::from_iter(difference.units.extract_if(.., |id| id.starts_with(GENERATED)));
    let mut set = change_set(view, difference)?;
    set.shown.retain(|id| !id.starts_with(ANY_CODE));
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
    let (mut layers, mut today) = (old.layers.clone(), view.files()?.layers.clone());
    match (code, old.code) {
        (Some(code), Some(then)) => {
            // The build's layer is the last.
            for (list, layer) in [(&mut layers, then.layer), (&mut today, code.layer)] {
                list.pop();
                list.push(layer);
            }
        }
        (Some(_), None) => {
            let message =
                "some tests last passed when the built code could not be compared, so they run";
            set.fall_back(FallbackKind::Build, None, message.into());
        }
        (None, _) => {}
    }
    if layers != today && !layers.is_empty() {
        add_lost_edges(view, &layers, &mut set)?;
    }
    Ok(set)
}

/// A change can take away the very edge that leads to it, so the declared graph of the pass's day
/// has a say too.
fn add_lost_edges(view: &View<'_>, layers: &[Digest], set: &mut ChangeSet) -> Result<()> {
    let layers = layers.iter().map(|&root| {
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
