//! The algebras that a selection can be evaluated in.
//!
//! Alternatives add and the edges of a path multiply. Each one here is *selective* (a sum is one
//! of its terms) and *bounded* (`one` is the best value), so a cycle never improves a value and a
//! best-first traversal settles each node once.

use std::convert::identity;
use std::ops::Neg;

use serde::{Deserialize, Serialize};

use crate::layout::{Label, Origin};

/// What a selected test's `value` holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SemiringKind {
    /// `true`.
    #[default]
    Boolean,
    /// The highest product of confidences along a path.
    Viterbi,
    /// The lowest sum of distances along a path.
    Tropical,
    /// Expected seconds.
    Cost,
}

/// A value of any semiring.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// Of the boolean semiring.
    Bool(bool),
    /// Of the others.
    Number(f64),
}

pub trait Semiring: Copy + PartialEq {
    const ZERO: Self;
    const ONE: Self;
    /// Whether every edge is [`Self::ONE`], so that whatever is reached has that value.
    const EDGES_ARE_FREE: bool = false;

    /// Lower is better. A sum is the term with the lowest rank.
    fn rank(self) -> f64;
    fn times(self, other: Self) -> Self;
    fn edge(label: Label) -> Self;
    fn value(self) -> Value;

    fn plus(self, other: Self) -> Self {
        if other.rank() < self.rank() { other } else { self }
    }

    /// The factor for running a test, which multiplies the sum of its derivations.
    fn run(_seconds: f64) -> Self {
        Self::ONE
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Boolean(pub bool);

impl Semiring for Boolean {
    const ZERO: Self = Self(false);
    const ONE: Self = Self(true);
    const EDGES_ARE_FREE: bool = true;

    fn rank(self) -> f64 {
        f64::from(!self.0)
    }

    fn times(self, other: Self) -> Self {
        Self(self.0 && other.0)
    }

    fn edge(_: Label) -> Self {
        Self::ONE
    }

    fn value(self) -> Value {
        Value::Bool(self.0)
    }
}

/// Defines a semiring over numbers, given its constants, product and preference.
macro_rules! numeric {
    ($(#[$doc:meta])* $name:ident, zero $zero:expr, one $one:expr, times $op:tt, rank $rank:path,
     { $($items:item)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name(pub f64);

        impl Semiring for $name {
            const ZERO: Self = Self($zero);
            const ONE: Self = Self($one);

            fn rank(self) -> f64 {
                $rank(self.0)
            }

            fn times(self, other: Self) -> Self {
                Self(self.0 $op other.0)
            }

            fn value(self) -> Value {
                // A sum of huge distances overflows, and JSON has no infinity.
                Value::Number(self.0.min(f64::MAX))
            }

            $($items)*
        }
    };
}

numeric! {
    /// Maximum and product, over confidences.
    Viterbi, zero 0.0, one 1.0, times *, rank Neg::neg, {
        fn edge(label: Label) -> Self {
            Self(label.confidence)
        }
    }
}

numeric! {
    /// Minimum and sum, over distances.
    Tropical, zero f64::INFINITY, one 0.0, times +, rank identity, {
        fn edge(label: Label) -> Self {
            Self(label.distance)
        }
    }
}

numeric! {
    /// Minimum and sum, over seconds. Edges are free, and a test runs once however it is reached.
    Cost, zero f64::INFINITY, one 0.0, times +, rank identity, {
        const EDGES_ARE_FREE: bool = true;

        fn edge(_: Label) -> Self {
            Self::ONE
        }

        fn run(seconds: f64) -> Self {
            Self(seconds)
        }
    }
}

numeric! {
    /// How likely a change is to carry along a path, for predictive ranking. It falls with
    /// distance, and an edge that was seen to be taken outweighs one that could be.
    Likelihood, zero 0.0, one 1.0, times *, rank Neg::neg, {
        fn edge(label: Label) -> Self {
            let trust = match label.origin {
                Origin::Runtime => 1.0,
                Origin::Manual => 0.9,
                Origin::Static => 0.7,
            };
            Self(label.confidence * trust / (1.0 + label.distance / 4.0))
        }
    }
}
