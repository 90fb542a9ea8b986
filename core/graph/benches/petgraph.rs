//! The baseline for a warm selection: `petgraph EDGES UNIT ROUNDS` prints the median seconds that a
//! search takes to give the sorted ids of the tests that depend on `UNIT`, and their number.
//! `EDGES` has a test, a tab and a unit on each line.

use std::collections::HashMap;
use std::time::Instant;

use petgraph::graph::DiGraph;
use petgraph::visit::{Bfs, Walker};

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, file, unit, rounds, ..] = &arguments[..] else { return };
    let text = std::fs::read_to_string(file).expect("a file of edges");
    let (mut graph, mut nodes) = (DiGraph::new(), HashMap::new());
    for (test, unit) in text.lines().filter_map(|line| line.split_once('\t')) {
        let [test, unit] = [(test, true), (unit, false)]
            .map(|it| *nodes.entry(it.0).or_insert_with(|| graph.add_node(it)));
        graph.add_edge(unit, test, ());
    }
    let search = |_| {
        let start = Instant::now();
        let reached = Bfs::new(&graph, nodes[unit.as_str()]).iter(&graph).map(|node| graph[node]);
        let mut ids: Vec<String> = reached.filter(|it| it.1).map(|it| it.0.to_owned()).collect();
        ids.sort_unstable();
        let count = std::hint::black_box(ids).len();
        (start.elapsed(), count)
    };
    let mut results: Vec<_> =
        (0..rounds.parse().expect("a number of rounds")).map(search).collect();
    results.sort_unstable();
    let (time, count) = results[results.len() / 2];
    println!("{} {count}", time.as_secs_f64());
}
