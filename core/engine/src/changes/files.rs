//! Judges each changed file: whether edges say what it affects, or it is ignored, or it is unknown.

use rustc_hash::FxHashSet;
use testwake_graph::Provenance;
use testwake_model::ids::{self, ANY_FILE, EXISTS, LISTING, NAMES_BELOW, path_of};
use testwake_model::{ChangedFile, FallbackKind, Result};
use testwake_policy::{Review, is_prose};
use testwake_project::paths;

use super::set::ChangeSet;
use crate::state::Difference;
use crate::view::View;

/// What is known of a changed file.
#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    /// A trace has it, or its symbols or probes say what its change does.
    is_traced: bool,
    /// Only traces have it, and they may not be every test's.
    is_traced_in_part: bool,
    /// A declared graph has it.
    is_declared: bool,
    /// No test needs it unless an edge says so: an output, prose, an ignored path, one outside the
    /// project, or another suite's source.
    is_unneeded: bool,
    /// A test that was not fully observed lists its folder.
    is_listed: bool,
    /// The manifest says what it selects: by a rule, a fallback glob, or by being the manifest.
    is_ruled: bool,
    /// The manifest says that it selects nothing but by edges.
    is_covered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Judgement {
    /// Its edges, or the manifest, say what it selects.
    Known,
    /// The same, but a test that was not watched may use it too.
    KnownInPart,
    /// Its edges say what it selects, and its units have been listed as the change in its place.
    KnownByUnits,
    /// No test was seen to open it, so one that lists it may hand it to native code.
    KnownByFolder,
    Ignored,
    Unknown,
}

fn judge(facts: Facts) -> Judgement {
    match facts {
        Facts { is_traced_in_part: true, is_unneeded: false, is_covered: false, .. } => {
            Judgement::KnownInPart
        }
        Facts { is_traced: true, .. } => Judgement::Known,
        Facts { is_declared: true, .. } => Judgement::KnownByUnits,
        Facts { is_listed: true, is_unneeded: false, .. } => Judgement::KnownByFolder,
        Facts { is_ruled: true, .. } => Judgement::Known,
        Facts { is_unneeded: true, .. } | Facts { is_covered: true, .. } => Judgement::Ignored,
        _ => Judgement::Unknown,
    }
}

pub fn change_set(view: &View<'_>, difference: Difference) -> Result<ChangeSet> {
    let mut set = ChangeSet::default();
    set.fallbacks.extend(view.rules.fallbacks.iter().cloned());
    // A file that came or went is shown as itself, and an edited one by its symbols.
    let whole: FxHashSet<&str> =
        difference.files.iter().filter(|file| file.came_or_went).map(|file| &*file.path).collect();
    let is_shown =
        |id: &&String| !whole.contains(path_of(id)) && !view.source.is_derived(ids::symbol_of(id));
    set.shown.extend(difference.units.iter().filter(is_shown).cloned());
    let by_symbol: FxHashSet<String> = set.shown.iter().map(|id| path_of(id).to_owned()).collect();

    for file in &difference.files {
        let path = &file.path;
        if add_folder_link(view, &mut set, file)? {
            continue;
        }
        let judgement = judge(add_edges(view, &mut set, file)?);
        tracing::trace!(path, ?judgement, "a file changed");
        match judgement {
            Judgement::Known if by_symbol.contains(path) => {}
            Judgement::Known => _ = set.shown.insert(path.clone()),
            Judgement::KnownInPart => add_unobserved(view, &mut set, path)?,
            Judgement::KnownByUnits => {}
            Judgement::KnownByFolder => {
                set.seeds.insert(listing_of(path));
                set.shown.insert(path.clone());
            }
            Judgement::Ignored => _ = set.ignored.insert(path.clone()),
            Judgement::Unknown => add_unknown(view, &mut set, file)?,
        }
    }
    for unit in &difference.units {
        set.add_rules(view.rules.missed_by(unit), unit);
    }
    set.seeds.extend(difference.units);
    Ok(set)
}

/// Traces have real paths, so they cannot say which tests went through a link to a folder. Returns
/// whether the file is such a link, and has been dealt with.
fn add_folder_link(view: &View<'_>, set: &mut ChangeSet, file: &ChangedFile) -> Result<bool> {
    let path = file.path.as_str();
    let link = path.trim_end_matches('/');
    let is_on_disk = || {
        view.has_traces
            && view.project.on_disk(link).is_some_and(|found| found.is_dir())
            && view.project.root().join(link).is_symlink()
    };
    if link == path && !is_on_disk() {
        return Ok(false);
    }
    // No pass went through a link that is new. A test that looked for it has an edge.
    let is_new = link != path && file.came_or_went && view.project.on_disk(link).is_some();
    let file = ChangedFile { path: link.to_owned(), came_or_went: true, is_analysed: false };
    let facts = add_edges(view, set, &file)?;
    if !is_new && !facts.is_unneeded && !facts.is_covered {
        let message = format!(
            "{link} is a link to a folder and has changed, so everything runs; if no test can use it, add it to `ignore_globs` or .gitignore"
        );
        set.fall_back(FallbackKind::UnknownPath, Some(link), message);
    }
    Ok(true)
}

fn listing_of(path: &str) -> String {
    [paths::folder_of(path), LISTING].concat()
}

/// Seeds all that has an edge to the file, and notes the rules that match it.
fn add_edges(view: &View<'_>, set: &mut ChangeSet, file: &ChangedFile) -> Result<Facts> {
    let (path, mut facts) = (file.path.as_str(), Facts::default());
    for layer in view.declared_layers() {
        for id in layer.ids_of_path(path)? {
            facts.is_declared = true;
            set.add_unit(id);
        }
    }
    let is_generated = view.is_generated(path);
    let review = if is_generated { Review::default() } else { add_review(view, set, path) };
    if !is_generated {
        set.paths.insert(path.to_owned());
    }
    let is_output =
        is_generated || view.has_traces && view.surroundings()?.outputs.excuses(view.project, path);
    if !is_output && !review.is_covered {
        set.seeds.insert(ANY_FILE.to_owned());
    }
    facts.is_traced = file.is_analysed;
    if view.has_traces {
        let is_used = add_traced(view, set, file, is_output)?;
        // A tracer that claims no test's files still sees most reads, and is taken at its word.
        facts.is_traced_in_part = is_used
            && !facts.is_traced
            && !facts.is_declared
            && (view.source.build().is_some() || view.observes_files()?);
        facts.is_traced |= is_used;
        facts.is_listed =
            view.graph.find(&listing_of(path))?.is_some() && !view.observes_files()?;
    }
    let is_foreign = !facts.is_traced && !facts.is_declared && view.policy.is_another_suites(path);
    if is_foreign && !is_output {
        // The other suite may not have built it yet.
        set.seeds.extend(view.built_by_others()?.iter().cloned());
    }
    facts.is_unneeded =
        is_output || review.ignored || ids::is_outside(path) || is_prose(path) || is_foreign;
    facts.is_covered = review.is_covered;
    facts.is_ruled = review.is_covered && !review.rules.is_empty()
        || review.unreviewed.is_some()
        || path == view.policy.path;
    Ok(facts)
}

/// Seeds what traces say of a file, and returns whether one has read it or looked for it.
fn add_traced(
    view: &View<'_>,
    set: &mut ChangeSet,
    file: &ChangedFile,
    is_output: bool,
) -> Result<bool> {
    let (mut units, mut lists) = (vec![file.path.clone()], Vec::new());
    if file.came_or_went && !is_output {
        units.extend([[&file.path, EXISTS].concat(), listing_of(&file.path)]);
        lists.extend(paths::folders_of(&file.path).map(|folder| [folder, NAMES_BELOW].concat()));
        lists.extend(view.source.list_with(&file.path));
    }
    units.extend(view.source.configured_by(file));
    for list in [&mut units, &mut lists] {
        list.extend(Vec::from_iter(
            list.iter().flat_map(|id| view.revealed.stored_as(id)).cloned(),
        ));
    }
    let mut is_known = false;
    for id in &units {
        is_known |= view.graph.find(id)?.is_some();
    }
    set.seeds.extend(units.into_iter().chain(lists).chain(view.revealed.unknown.iter().cloned()));
    Ok(is_known)
}

/// Notes the rules that match a changed path, or the fallback if a rule is wanted and none does.
pub fn add_review<'v>(view: &'v View<'_>, set: &mut ChangeSet, path: &str) -> Review<'v> {
    let (review, manifest) =
        (view.policy.manifest.review_for(view.project.suite(), path), &view.policy.path);
    set.add_rules(&review.rules, path);
    set.add_rules(view.rules.missed_by(path), path);
    if path == manifest {
        set.fall_back(
            FallbackKind::Manifest,
            Some(path),
            format!("{path} changed, so everything runs"),
        );
    } else if let Some(glob) = review.unreviewed {
        let message = format!(
            "{path} is under the fallback glob {glob} and no rule matches it, so everything runs; add a rule to {manifest}"
        );
        set.fall_back(FallbackKind::Unreviewed, Some(path), message);
    }
    review
}

/// The broad edge for files: it selects each test whose files were not all observed.
fn add_unobserved(view: &View<'_>, set: &mut ChangeSet, path: &str) -> Result<()> {
    set.shown.insert(path.to_owned());
    let tests = &view.unobserved()?.tests;
    if !set.has_unknown_file() {
        set.fallback_tests.extend(tests.iter().cloned());
    }
    set.untouched.insert(path.to_owned());
    // A test that has no pass runs anyway, and is no news.
    let has_pass = |id: &String| view.own.test(id).is_none_or(|test| test.pass.is_some());
    if tests.iter().any(|id| has_pass(id) || view.source.build().is_some()) {
        let message = format!(
            "{path} changed, so the tests run that were not watched or that use a service; if none of them can use it, add it to `ignore_globs`"
        );
        set.fall_back(FallbackKind::Unobserved, Some(path), message);
    }
    Ok(())
}

/// What a file selects that nothing is known to use.
fn add_unknown(view: &View<'_>, set: &mut ChangeSet, file: &ChangedFile) -> Result<()> {
    let path = file.path.as_str();
    if view.observes_files()? && !view.source.may_build_from(file, view.code.is_some())? {
        add_unobserved(view, set, path)?;
    } else if !add_components(view, set, path)? {
        let advice = match (view.source.scan(), view.source.build()) {
            (Some(_), _) => {
                "no test is known to read it, so everything runs; if no test can, add it to `ignore_globs` or .gitignore"
            }
            (_, Some(_)) => {
                "the build does not name it, so everything runs; add it to a rule, to `ignore_globs` or to .gitignore"
            }
            _ => "the graph does not have it, so everything runs; add it to the graph's units",
        };
        set.fall_back(
            FallbackKind::UnknownPath,
            Some(path),
            format!("{path} changed and {advice}"),
        );
    }
    Ok(())
}

/// Runs the components of a path that nothing knows; false if they have no test.
fn add_components(view: &View<'_>, set: &mut ChangeSet, path: &str) -> Result<bool> {
    let mut names = Vec::new();
    for name in view.policy.manifest.components_of(path) {
        if !set.components.contains(name) {
            let tests = tests_of_component(view, name)?;
            if tests.is_empty() {
                return Ok(false);
            }
            set.components.insert(name.to_owned());
            set.fallback_tests.extend(tests);
        }
        names.push(name);
    }
    if !names.is_empty() {
        let message = format!(
            "{path} changed and nothing knows it, so the tests of {} run; add a rule for it",
            names.join(" and ")
        );
        set.fall_back(FallbackKind::Component, Some(path), message);
    }
    Ok(!names.is_empty())
}

/// The tests that are in a component, or depend on anything in it.
fn tests_of_component(view: &View<'_>, name: &str) -> Result<Vec<String>> {
    let (globs, mut members) = (&view.policy.manifest.components[name], Vec::new());
    for layer in view.graph.layers() {
        members.extend(layer.ids_of_component(name)?);
        for glob in &globs.0 {
            let candidates = layer.ids_with_prefix(glob.prefix())?.into_iter();
            members.extend(candidates.filter(|id| glob.matches(path_of(id))));
        }
    }
    let provenance = Provenance::derive(&view.graph, members)?;
    let mut tests: Vec<String> = provenance.tests().map(|(_, test)| test.id().to_owned()).collect();
    // A rule about the component's paths knows of tests that the graph may not.
    for (rule, resolved) in view.policy.manifest.rules.iter().zip(&view.rules.rules) {
        if rule.globs.0.iter().any(|glob| globs.matches(glob.prefix())) {
            tests.extend(resolved.tests.iter().cloned());
        }
    }
    Ok(tests)
}

#[cfg(test)]
mod tests {
    use super::Judgement::*;
    use super::*;

    #[test]
    fn an_edge_outranks_the_manifest_and_only_a_file_that_nothing_speaks_for_is_unknown() {
        let none = Facts::default();
        for (facts, expected) in [
            (none, Unknown),
            (Facts { is_traced: true, is_unneeded: true, is_covered: true, ..none }, Known),
            (Facts { is_declared: true, is_unneeded: true, ..none }, KnownByUnits),
            (Facts { is_traced: true, is_traced_in_part: true, ..none }, KnownInPart),
            (Facts { is_traced: true, is_traced_in_part: true, is_covered: true, ..none }, Known),
            (Facts { is_listed: true, ..none }, KnownByFolder),
            (Facts { is_listed: true, is_covered: true, ..none }, KnownByFolder),
            (Facts { is_listed: true, is_unneeded: true, ..none }, Ignored),
            (Facts { is_ruled: true, is_unneeded: true, ..none }, Known),
            (Facts { is_unneeded: true, ..none }, Ignored),
            (Facts { is_covered: true, ..none }, Ignored),
        ] {
            assert_eq!(judge(facts), expected, "{facts:?}");
        }
    }
}
