//! The printed provenance, read back and solved, gives the values that `select` reports.

use std::collections::BTreeMap;

use testwake::{Edge, Explanation, Semiring, Value};

use crate::case::cases;
use crate::check;
use crate::project::Project;

struct Algebra {
    zero: f64,
    one: f64,
    plus: fn(f64, f64) -> f64,
    times: fn(&Edge, f64) -> f64,
}

const BOOLEAN: Algebra = Algebra { zero: 0.0, one: 1.0, plus: f64::max, times: |_, value| value };
const VITERBI: Algebra = Algebra { times: |edge, value| edge.confidence * value, ..BOOLEAN };
const TROPICAL: Algebra = Algebra {
    zero: f64::INFINITY,
    one: 0.0,
    plus: f64::min,
    times: |edge, value| edge.distance + value,
};

/// The test's value in the least solution of its equations.
fn solve(explanation: &Explanation, algebra: &Algebra) -> f64 {
    let lines = explanation.expression.lines();
    let equations: Vec<(&str, &str)> = lines.map(|it| it.split_once(" = ").unwrap()).collect();
    assert_eq!(equations[0].0, format!("[{}]", explanation.test));
    let mut values = BTreeMap::from_iter(equations.iter().map(|&(name, _)| (name, algebra.zero)));
    assert_eq!(values.len(), equations.len(), "a node has two equations");
    for _ in 0..equations.len() {
        for &(name, sum) in &equations {
            let term = |term: &str| match term {
                "0" => algebra.zero,
                "changed" | "always_run" | "fallback" => algebra.one,
                product => {
                    let (edge, node) = product.strip_prefix('e').unwrap().split_once('·').unwrap();
                    let edge = &explanation.edges[edge.parse::<usize>().unwrap() - 1];
                    assert_eq!([name, node], [&edge.from, &edge.to].map(|id| format!("[{id}]")));
                    (algebra.times)(edge, values[node])
                }
            };
            let value = sum.split(" + ").map(term).fold(algebra.zero, algebra.plus);
            values.insert(name, value);
        }
    }
    values[equations[0].0]
}

#[test]
fn solving_the_expression_gives_the_selections_values() {
    let project = Project::new();
    check(100, cases(), |case| {
        project.import(&case.graph_file());
        let mut request = case.request();
        let explanations =
            Vec::from_iter(case.tests().map(|(_, test)| project.explain(&test.id, &request)));
        for (semiring, algebra) in [
            (Semiring::Boolean, BOOLEAN),
            (Semiring::Viterbi, VITERBI),
            (Semiring::Tropical, TROPICAL),
        ] {
            request.semiring = semiring;
            let selection = project.select(&request);
            for explanation in &explanations {
                let selected = selection.tests.iter().find(|it| it.id == explanation.test);
                let reported = selected.map_or(algebra.zero, |test| match test.value {
                    Value::Bool(value) => f64::from(value),
                    Value::Number(value) => value,
                });
                let Explanation { expression, edges, .. } = explanation;
                assert_eq!(solve(explanation, &algebra), reported, "{semiring:?}\n{expression}");
                assert_eq!(expression.matches('·').count(), edges.len(), "{expression}");
            }
        }
    });
}
