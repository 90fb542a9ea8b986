//! A graph that is built by calls, and checked by the code that checks a file.

use std::borrow::Cow;

use testwake_graph::Origin;
use testwake_model::ids::DEFAULT_COMPONENT;
use testwake_model::{Error, Result};

use super::entry::{Field, Value};
use super::read::Ends;
use super::{Edge, GraphFile, Test, Unit, link};

/// The content of a graph file, given by calls in any order.
///
/// Each call checks its own values, and adds nothing if it fails.
/// `Workspace::import_graph` finds duplicate ids and dangling
/// edges.
#[derive(Default)]
pub struct GraphBuilder {
    /// The ends of its edges index `ends`.
    graph: GraphFile<'static>,
    ends: Ends<'static>,
}

impl GraphBuilder {
    /// Adds `path` or `path::symbol`. With no `component` it is in `default`.
    pub fn unit(&mut self, id: &str, component: Option<&str>) -> Result<()> {
        let unit = node(id, component).map_err(invalid(|| format!("the unit {id:?}")))?;
        self.graph.units.push(unit);
        Ok(())
    }

    /// Adds a test, with its expected `duration` in seconds.
    pub fn test(
        &mut self,
        id: &str,
        component: Option<&str>,
        duration: Option<f64>,
        always_run: bool,
    ) -> Result<()> {
        let test = node(id, component).and_then(|Unit { id, component }| {
            let duration = duration.map_or(Ok(None), |it| number("duration", it).duration())?;
            Ok(Test { id, component, duration, always_run })
        });
        self.graph.tests.push(test.map_err(invalid(|| format!("the test {id:?}")))?);
        Ok(())
    }

    /// Says that `from` depends on `to`. `confidence` is from 0 to 1, and `distance` 0 or more.
    pub fn edge(
        &mut self,
        from: &str,
        to: &str,
        origin: Origin,
        confidence: f64,
        distance: f64,
    ) -> Result<()> {
        let edge = number("confidence", confidence).confidence().and_then(|confidence| {
            let distance = number("distance", distance).distance()?;
            let [from, to] = [from, to].map(|id| self.ends.number(id.to_owned().into(), None));
            Ok(Edge { from: from?, to: to?, origin, confidence, distance })
        });
        let name = || format!("the edge from {from:?} to {to:?}");
        self.graph.edges.push(edge.map_err(invalid(name))?);
        Ok(())
    }

    #[doc(hidden)]
    pub fn linked(&self) -> Result<GraphFile<'static>> {
        link::link(self.graph.clone(), &self.ends, None).map_err(invalid(|| "the graph".into()))
    }
}

fn node(id: &str, component: Option<&str>) -> Result<Unit<'static>, String> {
    let name = |key, text: &str| Field { key, value: Value::Text(text.to_owned().into()) }.name();
    let default = Ok(Cow::Borrowed(DEFAULT_COMPONENT));
    Ok(Unit {
        id: name("id", id)?,
        component: component.map_or(default, |it| name("component", it))?,
    })
}

fn number(key: &'static str, number: f64) -> Field<'static> {
    Field { key, value: Value::Number(number) }
}

fn invalid(name: impl FnOnce() -> String) -> impl FnOnce(String) -> Error {
    |problem| Error::InvalidGraph { name: name(), problem }
}
