//! Reasons, chains and edges.

use std::cell::RefCell;
use std::collections::BTreeSet;

use testwake::Reason;

use crate::case::cases;
use crate::check;
use crate::oracle::{Oracle, sorted};
use crate::project::Project;

#[test]
fn every_test_has_the_first_reason_that_applies() {
    let (project, seen) = (Project::new(), RefCell::new(Vec::new()));
    check(100, cases(), |case| {
        project.import(&case.graph_file());
        let oracle = Oracle::new(&case);
        for (test, node) in case.tests() {
            let explanation = project.explain(&node.id, &case.request());
            assert_eq!(explanation.reason, oracle.reason(test), "{}", node.id);
            assert_eq!(explanation.selected, oracle.cause(test).is_some(), "{}", node.id);
            assert_eq!(explanation.fallbacks.is_empty(), !oracle.fell_back, "{}", node.id);
            seen.borrow_mut().push(explanation.reason);
        }
    });
    let selected = [Reason::Change, Reason::AlwaysRun, Reason::Fallback];
    let skipped = [Reason::NoEdges, Reason::OutOfScope, Reason::Unreached];
    for reason in [selected, skipped].concat() {
        assert!(seen.borrow().contains(&reason), "no case has {reason:?}");
    }
}

#[test]
fn the_chain_is_a_real_path_with_the_fewest_edges() {
    let (project, lengths) = (Project::new(), RefCell::new(BTreeSet::new()));
    check(120, cases(), |case| {
        project.import(&case.graph_file());
        let oracle = Oracle::new(&case);
        for (test, node) in case.tests() {
            let chain = project.explain(&node.id, &case.request()).chain;
            let mut end = test;
            for edge in chain.iter().map(|it| case.edge(it)) {
                assert!(case.edges.contains(&edge), "{edge:?}");
                assert_eq!(std::mem::replace(&mut end, edge.to), edge.from, "{chain:?}");
            }
            assert_eq!(oracle.changed.contains(&end), oracle.is_reached(test), "{chain:?}");
            assert_eq!(chain.len(), oracle.fewest_edges(test, &oracle.changed).unwrap_or(0));
            lengths.borrow_mut().insert(chain.len());
        }
    });
    assert!(lengths.borrow().contains(&4), "no case has a long chain");
}

#[test]
fn edges_and_changed_units_are_exactly_those_on_any_path() {
    let project = Project::new();
    check(120, cases(), |case| {
        project.import(&case.graph_file());
        let oracle = Oracle::new(&case);
        for (test, node) in case.tests() {
            let explanation = project.explain(&node.id, &case.request());
            let edges = sorted(explanation.edges.iter().map(|it| case.edge(it)));
            assert_eq!(edges, oracle.edges(test), "{}", node.id);
            let changed = oracle.changes_reaching(test).map(|it| case.nodes[it].id.clone());
            assert_eq!(explanation.changed, Vec::from_iter(BTreeSet::from_iter(changed)));
        }
    });
}
