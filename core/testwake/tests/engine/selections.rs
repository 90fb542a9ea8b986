//! Which tests are selected, for what cause and with what value.

use std::collections::BTreeSet;

use testwake::{Cause, Changes, Semiring, Verdict};

use crate::case::cases;
use crate::check;
use crate::oracle::{Oracle, SEMIRINGS};
use crate::project::{Project, ids};

#[test]
fn every_semiring_gives_the_oracles_tests_causes_and_values() {
    let project = Project::new();
    check(200, cases(), |case| {
        project.import(&case.graph_file());
        let (oracle, mut request) = (Oracle::new(&case), case.request());
        for semiring in SEMIRINGS {
            request.semiring = semiring;
            let selection = project.select(&request);
            assert_eq!(ids(&selection), oracle.selected());
            for test in &selection.tests {
                let number = case.number(&test.id);
                assert_eq!(Some(test.cause), oracle.cause(number), "{}", test.id);
                assert_eq!(test.value, oracle.value(number, semiring), "{} {semiring:?}", test.id);
            }
            let total: f64 = oracle.selected().iter().map(|id| case.seconds(id)).sum();
            assert_eq!(selection.expected_duration, (semiring == Semiring::Cost).then_some(total));
        }
    });
}

#[test]
fn the_verdict_changes_and_work_are_the_oracles() {
    let project = Project::new();
    check(100, cases(), |case| {
        project.import(&case.graph_file());
        let (oracle, selection) = (Oracle::new(&case), project.select(&case.request()));
        let verdict = match oracle.selected().len() {
            _ if oracle.fell_back => Verdict::All,
            0 => Verdict::None,
            _ => Verdict::Subset,
        };
        assert_eq!(selection.verdict, verdict);

        let unknown = BTreeSet::from_iter(case.files.iter().filter(|it| it.contains("unknown")));
        let doubted = selection.fallbacks.iter().filter_map(|it| it.path.as_ref());
        assert_eq!(BTreeSet::from_iter(doubted), unknown);
        let changed = oracle.changed.iter().map(|&node| &case.nodes[node].id).chain(unknown);
        assert_eq!(selection.changed, Vec::from_iter(BTreeSet::from_iter(changed.cloned())));

        assert_eq!(selection.stats.components_visited, Vec::from_iter(oracle.components()));
        assert_eq!(selection.stats.nodes_visited, oracle.reached().count());
        assert_eq!(selection.stats.tests_known, case.tests().count());
    });
}

#[test]
fn reasons_name_a_nearest_change_and_the_units_that_no_test_reaches() {
    let project = Project::new();
    check(200, cases(), |mut case| {
        case.files.retain(|it| !it.contains("unknown"));
        project.import(&case.graph_file());
        let (oracle, mut request) = (Oracle::new(&case), case.request());
        request.reasons = true;
        let selection = project.select(&request);
        for test in selection.tests.iter().filter(|it| it.cause == Cause::Change) {
            let named = test
                .why
                .as_deref()
                .and_then(|it| it.split_once(" changed").map(|it| it.0))
                .unwrap();
            let (test, named) = (case.number(&test.id), case.number(named));
            assert!(oracle.changed.contains(&named));
            let fewest = oracle.fewest_edges(test, &oracle.changed);
            assert_eq!(oracle.fewest_edges(test, &[named].into()), fewest);
        }

        let tested = |node| case.tests().any(|(test, _)| oracle.depends(test, node));
        // A file is not listed when one of its changed symbols stands for it.
        let stood_for = |id: &str| {
            let symbol = |&it: &usize| case.nodes[it].id.starts_with(&format!("{id}::"));
            oracle.changed.iter().copied().filter(symbol).any(tested)
        };
        let untested = oracle.changed.iter().filter(|&&node| !tested(node));
        let untested = untested.map(|&it| case.nodes[it].id.clone()).filter(|id| !stood_for(id));
        assert_eq!(selection.untested, Some(Vec::from_iter(BTreeSet::from_iter(untested))));
    });
}

#[test]
fn with_no_change_flag_every_test_that_never_passed_is_due() {
    let project = Project::new();
    check(20, cases(), |case| {
        project.import(&case.graph_file());
        let mut request = case.request();
        request.changes = Changes::SinceLastPass;
        let selection = project.select(&request);
        let all = BTreeSet::from_iter(case.tests().map(|(_, test)| test.id.as_str()));
        assert_eq!(ids(&selection), Vec::from_iter(all));
        assert!(selection.tests.iter().all(|it| it.cause == Cause::AlwaysRun));
    });
}
