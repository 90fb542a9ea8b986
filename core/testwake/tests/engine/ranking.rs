//! The three orderings, and caps.

use std::collections::BTreeSet;

use proptest::option;
use proptest::sample::select;
use testwake::{Ordering, Reason, Semiring, Verdict};

use crate::case::cases;
use crate::check;
use crate::oracle::{Oracle, SEMIRINGS};
use crate::project::{Project, ids};

const ORDERINGS: [Ordering; 3] =
    [Ordering::Deterministic, Ordering::Duration, Ordering::Predictive];

#[test]
fn duration_order_is_longest_first_and_then_by_id() {
    let project = Project::new();
    check(100, cases(), |case| {
        project.import(&case.graph_file());
        let (oracle, mut request) = (Oracle::new(&case), case.request());
        request.ordering = Ordering::Duration;
        let mut expected = oracle.selected();
        expected.sort_by(|a, b| case.seconds(b).total_cmp(&case.seconds(a)));
        assert_eq!(ids(&project.select(&request)), expected);
    });
}

#[test]
fn predictive_order_only_reorders_and_is_the_same_in_every_semiring() {
    let project = Project::new();
    check(60, cases(), |case| {
        project.import(&case.graph_file());
        let mut request = case.request();
        let rankings = SEMIRINGS.map(|semiring| {
            (request.semiring, request.ordering) = (semiring, Ordering::Deterministic);
            let by_id = project.select(&request);
            request.ordering = Ordering::Predictive;
            let ranked = project.select(&request);
            let mut tests = ranked.tests.clone();
            tests.sort_by(|a, b| a.id.cmp(&b.id));
            assert_eq!(tests, by_id.tests);
            ranked
        });
        assert!(rankings.iter().all(|it| ids(it) == ids(&rankings[0])));
    });
}

#[test]
fn a_cap_keeps_always_run_tests_and_the_longest_start_of_the_ranking_that_fits() {
    let project = Project::new();
    let budgets = option::of(select(&[0.0, 0.25, 1.5, 1.75, 3.0, 41.5][..]));
    let requests = (option::of(0..5usize), budgets, select(&ORDERINGS[..]));
    check(150, (cases(), requests), |(case, (max_tests, budget, ordering))| {
        project.import(&case.graph_file());
        let mut request = case.request();
        (request.semiring, request.ordering) = (Semiring::Cost, Ordering::Predictive);
        let ranking = project.select(&request);
        request.ordering = ordering;
        let whole = project.select(&request);
        (request.max_tests, request.budget) = (max_tests, budget);
        let capped = project.select(&request);

        let seconds = |ids: &[&str]| ids.iter().map(|id| case.seconds(id)).sum::<f64>();
        let fits = |ids: &Vec<&str>| {
            max_tests.is_none_or(|most| ids.len() <= most)
                && budget.is_none_or(|budget| seconds(ids) <= budget)
        };
        let (always, others): (Vec<&str>, Vec<&str>) =
            ids(&ranking).into_iter().partition(|id| case.nodes[case.number(id)].always_run);
        let mut starts = (0..=others.len()).rev().map(|end| [&always, &others[..end]].concat());
        let kept = starts.find(fits).unwrap_or_else(|| always.clone());

        let mut expected = whole.tests.clone();
        expected.retain(|test| kept.contains(&test.id.as_str()));
        assert_eq!(capped.tests, expected);
        assert_eq!(capped.expected_duration, Some(seconds(&kept)));

        let dropped = BTreeSet::from_iter(others.into_iter().filter(|id| !kept.contains(id)));
        assert_eq!(capped.stats.tests_capped, dropped.len());
        assert!(dropped.is_empty() || capped.verdict != Verdict::All);
        for id in ids(&whole) {
            let explanation = project.explain(id, &request);
            assert_eq!(explanation.selected, !dropped.contains(id), "{id}");
            assert_eq!(explanation.reason == Reason::Capped, dropped.contains(id), "{id}");
        }
    });
}
