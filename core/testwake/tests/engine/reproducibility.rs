//! Equal inputs give equal bytes, and a saved selection keeps its explanations.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use testwake::{Ordering, SelectRequest, Subject};

use crate::case::{Case, cases};
use crate::check;
use crate::oracle::SEMIRINGS;
use crate::project::Project;

fn requests() -> impl Strategy<Value = (Case, SelectRequest)> {
    let orderings =
        select(&[Ordering::Deterministic, Ordering::Duration, Ordering::Predictive][..]);
    let options = (select(&SEMIRINGS[..]), orderings, option::of(0..5usize));
    (cases(), options).prop_map(|(case, options)| {
        let mut request = case.request();
        (request.semiring, request.ordering, request.max_tests) = options;
        (request.reasons, request.save) = (true, true);
        (case, request)
    })
}

fn shuffle<T>(items: &mut [T], picks: &[Index]) {
    for (at, pick) in (0..items.len()).zip(picks.iter().cycle()) {
        items.swap(at, pick.index(at + 1));
    }
}

/// All that a project says about a request, as text.
fn replies(project: &Project, case: &Case, request: &SelectRequest) -> Vec<String> {
    let explanations = case.tests().map(|(_, test)| project.explain(&test.id, request));
    let explanations = explanations.map(|it| serde_json::to_string(&it).unwrap());
    let selection = serde_json::to_string(&project.select(request)).unwrap();
    explanations.chain([selection, project.export()]).collect()
}

#[test]
fn replies_do_not_depend_on_the_order_of_the_graph_file_or_the_changes() {
    let (first, second) = (Project::new(), Project::new());
    check(60, (requests(), vec(any::<Index>(), 16)), |((mut case, mut request), picks)| {
        let mut graph = case.graph_file();
        first.import(&graph);
        let expected = replies(&first, &case, &request);

        for list in ["units", "tests", "edges"] {
            shuffle(graph[list].as_array_mut().unwrap(), &picks);
        }
        case.files.reverse();
        request.changes = case.request().changes;
        second.import(&graph);
        assert_eq!(replies(&second, &case, &request), expected);
    });
}

#[test]
fn an_exported_graph_gives_the_same_replies() {
    let (first, second) = (Project::new(), Project::new());
    check(30, requests(), |(case, request)| {
        first.import(&case.graph_file());
        second.import(&serde_json::from_str(&first.export()).unwrap());
        assert_eq!(replies(&second, &case, &request), replies(&first, &case, &request));
    });
}

#[test]
fn a_saved_selection_explains_itself_after_the_graph_is_replaced() {
    let project = Project::new();
    check(60, (requests(), cases()), |((case, request), replacement)| {
        project.import(&case.graph_file());
        let fresh = Vec::from_iter(case.tests().map(|(_, it)| project.explain(&it.id, &request)));
        let id = project.select(&request).id;
        project.import(&replacement.graph_file());
        // It is not saved, so it is not the last.
        project.select(&replacement.request());

        let later = project.reopened();
        for fresh in &fresh {
            assert_eq!(fresh.selection, id);
            for name in [id.as_str(), "last"] {
                let saved = later.explain(&fresh.test, &Subject::Saved(name.into())).unwrap();
                assert_eq!(&saved, fresh);
            }
        }
    });
}
