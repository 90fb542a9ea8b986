//! Reads the JSON of a graph file, checking all that one entry can tell.

use std::borrow::Cow;
use std::fmt;

use rustc_hash::FxHashMap;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use testwake_graph::Origin;

use super::entry::{Field, Keys, Value};
use super::place::{List, Place};
use super::{Edge, GraphFile, Test, Unit, VERSION};

const DEFAULT_COMPONENT: Cow<str> = Cow::Borrowed("default");

/// A graph as it was written. Edges may come before their nodes, so their ends index `ends`.
#[derive(Default)]
pub(super) struct Draft<'a> {
    pub graph: GraphFile<'a>,
    pub ends: Ends<'a>,
    /// The entry that is being read.
    place: Option<Place>,
}

/// The distinct spellings that edges use, in order of appearance.
#[derive(Default)]
pub(super) struct Ends<'a> {
    pub spellings: Vec<Cow<'a, str>>,
    numbers: FxHashMap<Cow<'a, str>, u32>,
}

impl<'a> Ends<'a> {
    /// Edges usually come grouped by one end, so the `previous` edge's often spares a lookup.
    pub fn number(&mut self, id: Cow<'a, str>, previous: Option<u32>) -> Result<u32, String> {
        let repeated = previous.filter(|&number| self.spellings[number as usize] == id);
        if let Some(number) = repeated.or_else(|| self.numbers.get(&id).copied()) {
            return Ok(number);
        }
        let number = u32::try_from(self.spellings.len()).map_err(|_| "there are too many ids")?;
        self.spellings.push(id.clone());
        self.numbers.insert(id, number);
        Ok(number)
    }
}

pub(super) fn read(text: &str) -> Result<Draft<'_>, String> {
    if text.trim_start().is_empty() {
        return Err(format!("the file is empty; the smallest graph is {{\"version\": {VERSION}}}"));
    }
    let mut draft = Draft::default();
    let mut json = serde_json::Deserializer::from_str(text);
    match json.deserialize_map(File(&mut draft)).and_then(|version| json.end().map(|()| version)) {
        Ok(true) => Ok(draft),
        Ok(false) => Err(format!("\"version\" is missing; add \"version\": {VERSION}")),
        Err(error) => Err(other_version(text).unwrap_or_else(|| describe(&error, draft.place))),
    }
}

/// What this version rejects may be right for the one that the file names, perhaps further down.
fn other_version(text: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Header {
        version: f64,
    }
    let header: Header = serde_json::from_str(text).ok()?;
    check_version(&Value::Number(header.version)).err()
}

fn check_version(version: &Value) -> Result<(), String> {
    match version {
        Value::Number(VERSION) => Ok(()),
        Value::Number(_) => Err(format!(
            "unsupported version {version}; write version {VERSION}, or upgrade testwake"
        )),
        _ => Err(format!("\"version\" is {version}, but must be the number {VERSION}")),
    }
}

fn describe(error: &serde_json::Error, place: Option<Place>) -> String {
    let (line, column) = (error.line(), error.column());
    let message = error.to_string();
    let problem = message.trim_end_matches(&format!(" at line {line} column {column}"));
    let entry = place.map(|place| format!("{place} at ")).unwrap_or_default();
    let place = format!("{entry}line {line}, column {}", column.max(1));
    if error.is_eof() {
        format!("{place}: malformed JSON: the file ends too early; was it written completely?")
    } else if error.is_syntax() {
        format!("{place}: malformed JSON: {problem}")
    } else {
        format!("{place}: {problem}")
    }
}

/// Reads the outer object, and tells whether it has a version.
struct File<'d, 'a>(&'d mut Draft<'a>);

impl<'a> Visitor<'a> for File<'_, 'a> {
    type Value = bool;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object with \"version\", \"units\", \"tests\" and \"edges\"")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut file: A) -> Result<bool, A::Error> {
        let mut keys = Keys::new(&["version", "units", "tests", "edges"]);
        let mut has_version = false;
        while let Some(key) = keys.next(&mut file)? {
            match [List::Units, List::Tests, List::Edges].into_iter().find(|it| it.key() == key) {
                Some(list) => file.next_value_seed(Entries(self.0, list))?,
                None => {
                    check_version(&file.next_value()?).map_err(Error::custom)?;
                    has_version = true;
                }
            }
        }
        Ok(has_version)
    }
}

struct Entries<'d, 'a>(&'d mut Draft<'a>, List);

impl<'a> DeserializeSeed<'a> for Entries<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, list: D) -> Result<(), D::Error> {
        list.deserialize_seq(self)
    }
}

impl<'a> Visitor<'a> for Entries<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a list of {}", self.1.key())
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut entries: A) -> Result<(), A::Error> {
        let Self(draft, list) = self;
        for index in 0.. {
            draft.place = Some(Place { list, index });
            if entries.next_element_seed(Entry(draft, list))?.is_none() {
                break;
            }
        }
        draft.place = None;
        Ok(())
    }
}

struct Entry<'d, 'a>(&'d mut Draft<'a>, List);

impl<'a> DeserializeSeed<'a> for Entry<'_, 'a> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, entry: D) -> Result<(), D::Error> {
        entry.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Entry<'_, 'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self.1 {
            List::Units | List::Tests => "an object with \"id\"",
            List::Edges => "an object with \"from\" and \"to\"",
        })
    }

    fn visit_map<A: MapAccess<'a>>(self, entry: A) -> Result<(), A::Error> {
        let Self(Draft { graph, ends, .. }, list) = self;
        match list {
            List::Units => {
                let Test { id, component, .. } = node(entry, &["id", "component"])?;
                graph.units.push(Unit { id, component });
            }
            List::Tests => {
                graph.tests.push(node(entry, &["id", "component", "duration", "always_run"])?);
            }
            List::Edges => graph.edges.push(edge(entry, ends, graph.edges.last())?),
        }
        Ok(())
    }
}

/// Reads a test, or a unit, which is a test's first two keys.
fn node<'a, A: MapAccess<'a>>(
    entry: A,
    keys: &'static [&'static str],
) -> Result<Test<'a>, A::Error> {
    let (mut id, mut component, mut duration, mut always_run) =
        (None, DEFAULT_COMPONENT, None, false);
    each_field(entry, keys, |field| {
        match field.key {
            "id" => id = Some(field.name()?),
            "component" => component = field.name()?,
            "duration" => duration = field.duration()?,
            _ => always_run = field.flag()?,
        }
        Ok(())
    })?;
    Ok(Test { id: required(id, "id")?, component, duration, always_run })
}

fn edge<'a, A: MapAccess<'a>>(
    entry: A,
    ends: &mut Ends<'a>,
    previous: Option<&Edge>,
) -> Result<Edge, A::Error> {
    let (mut from, mut to) = (None, None);
    let (mut origin, mut confidence, mut distance) = (Origin::Static, 1.0, 1.0);
    each_field(entry, &["from", "to", "origin", "confidence", "distance"], |field| {
        match field.key {
            "from" => from = Some(ends.number(field.text()?, previous.map(|edge| edge.from))?),
            "to" => to = Some(ends.number(field.text()?, previous.map(|edge| edge.to))?),
            "origin" => origin = field.origin()?,
            "confidence" => confidence = field.confidence()?,
            _ => distance = field.distance()?,
        }
        Ok(())
    })?;
    Ok(Edge {
        from: required(from, "from")?,
        to: required(to, "to")?,
        origin,
        confidence,
        distance,
    })
}

fn each_field<'a, A: MapAccess<'a>>(
    mut entry: A,
    keys: &'static [&'static str],
    mut take: impl FnMut(Field<'a>) -> Result<(), String>,
) -> Result<(), A::Error> {
    let mut keys = Keys::new(keys);
    while let Some(key) = keys.next(&mut entry)? {
        take(Field { key, value: entry.next_value()? }).map_err(Error::custom)?;
    }
    Ok(())
}

fn required<T, E: Error>(value: Option<T>, key: &str) -> Result<T, E> {
    value.ok_or_else(|| E::custom(format_args!("{key:?} is missing")))
}
