//! Checks the keys and values of one object of a graph file.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use testwake_graph::Origin;
use testwake_policy::near;

use super::ids;

const ORIGINS: [(&str, Origin); 3] =
    [("static", Origin::Static), ("runtime", Origin::Runtime), ("manual", Origin::Manual)];

/// A value of any type, kept only as far as a message needs it.
pub(super) enum Value<'a> {
    Text(Cow<'a, str>),
    Number(f64),
    Flag(bool),
    Null,
    Nested(&'static str),
}

/// The keys that an object may have, and those that it has had.
pub(super) struct Keys {
    valid: &'static [&'static str],
    seen: u8,
}

impl Keys {
    pub fn new(valid: &'static [&'static str]) -> Self {
        Self { valid, seen: 0 }
    }

    /// The object's next key. A repeated one would silently drop a value.
    pub fn next<'a, A: MapAccess<'a>>(
        &mut self,
        object: &mut A,
    ) -> Result<Option<&'static str>, A::Error> {
        let Some(Value::Text(key)) = object.next_key()? else { return Ok(None) };
        let Some(index) = self.valid.iter().position(|valid| *valid == key) else {
            let choices = near::choices(&key, self.valid);
            return Err(Error::custom(format_args!("unknown key {key:?} {choices}")));
        };
        if self.seen & (1 << index) != 0 {
            return Err(Error::custom(format_args!("the key {key:?} appears twice; keep one")));
        }
        self.seen |= 1 << index;
        Ok(Some(self.valid[index]))
    }
}

/// A key of an entry, with its value.
pub(super) struct Field<'a> {
    pub key: &'static str,
    pub value: Value<'a>,
}

impl<'a> Field<'a> {
    /// An id or a component.
    pub fn name(self) -> Result<Cow<'a, str>, String> {
        match &self.value {
            Value::Text(text) if text.is_empty() => Err(format!("{:?} is empty", self.key)),
            Value::Text(text) if !ids::is_one_line(text) => {
                Err(self.must_be("free of line breaks and NUL"))
            }
            _ => self.text(),
        }
    }

    pub fn text(self) -> Result<Cow<'a, str>, String> {
        match self.value {
            Value::Text(text) => Ok(text),
            _ => Err(self.must_be("a string")),
        }
    }

    pub fn flag(self) -> Result<bool, String> {
        match self.value {
            Value::Flag(flag) => Ok(flag),
            _ => Err(self.must_be("true or false")),
        }
    }

    pub fn origin(self) -> Result<Origin, String> {
        let name = self.text()?;
        let known = ORIGINS.iter().find(|(known, _)| *known == name);
        known.map(|&(_, origin)| origin).ok_or_else(|| {
            let choices = near::choices(&name, &ORIGINS.map(|(known, _)| known));
            format!("unknown origin {name:?} {choices}")
        })
    }

    pub fn confidence(self) -> Result<f64, String> {
        self.number_up_to(1.0, "a number from 0 to 1")
    }

    pub fn distance(self) -> Result<f64, String> {
        self.number_up_to(f64::MAX, "a number, 0 or more")
    }

    pub fn duration(self) -> Result<Option<f64>, String> {
        match self.value {
            Value::Null => Ok(None),
            _ => self.number_up_to(f64::MAX, "a number of seconds, 0 or more").map(Some),
        }
    }

    fn number_up_to(self, max: f64, wanted: &str) -> Result<f64, String> {
        match self.value {
            // -0 equals 0, but would sort and print differently.
            Value::Number(number) if (0.0..=max).contains(&number) => Ok(number.abs()),
            _ => Err(self.must_be(wanted)),
        }
    }

    fn must_be(&self, wanted: &str) -> String {
        format!("{:?} is {}, but must be {wanted}", self.key, self.value)
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(formatter, "{text:?}"),
            Self::Number(number) => number.fmt(formatter),
            Self::Flag(flag) => flag.fmt(formatter),
            Self::Null => formatter.write_str("null"),
            Self::Nested(kind) => formatter.write_str(kind),
        }
    }
}

impl<'a> Deserialize<'a> for Value<'a> {
    fn deserialize<D: Deserializer<'a>>(value: D) -> Result<Self, D::Error> {
        value.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'a> Visitor<'a> for AnyValue {
    type Value = Value<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value")
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Value<'a>, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value<'a>, E> {
        Ok(Value::Text(text.to_owned().into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value<'a>, E> {
        Ok(Value::Number(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value<'a>, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value<'a>, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value<'a>, E> {
        Ok(Value::Flag(flag))
    }

    fn visit_unit<E>(self) -> Result<Value<'a>, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'a>>(self, list: A) -> Result<Value<'a>, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Value::Nested("a list"))
    }

    fn visit_map<A: MapAccess<'a>>(self, object: A) -> Result<Value<'a>, A::Error> {
        IgnoredAny.visit_map(object).map(|_| Value::Nested("an object"))
    }
}
