//! Names a place in a graph file.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum List {
    Units,
    Tests,
    Edges,
}

impl List {
    pub const fn key(self) -> &'static str {
        match self {
            Self::Units => "units",
            Self::Tests => "tests",
            Self::Edges => "edges",
        }
    }
}

/// An entry of one of the file's lists.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub list: List,
    pub index: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}[{}]", self.list.key(), self.index)
    }
}

impl Place {
    /// `edges[3] at line 12, column 5`, for an entry of a well-formed file.
    ///
    /// serde_json tells positions only in errors, so this reads up to the entry and provokes one.
    pub fn locate(self, text: Option<&str>) -> String {
        let Some(text) = text else { return self.to_string() };
        match serde_json::Deserializer::from_str(text).deserialize_map(Seek(self)) {
            // The error stands just before the entry's opening brace.
            Err(stop) => format!("{self} at line {}, column {}", stop.line(), stop.column() + 1),
            Ok(()) => self.to_string(),
        }
    }
}

struct Seek(Place);

impl<'de> Visitor<'de> for Seek {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a graph")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut file: A) -> Result<(), A::Error> {
        while let Some(key) = file.next_key::<String>()? {
            if key == self.0.list.key() {
                return file.next_value_seed(self);
            }
            file.next_value::<IgnoredAny>()?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        for _ in 0..self.0.index {
            entries.next_element::<IgnoredAny>()?;
        }
        entries.next_element::<()>().map(drop)
    }
}

impl<'de> DeserializeSeed<'de> for Seek {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, list: D) -> Result<(), D::Error> {
        list.deserialize_seq(self)
    }
}
