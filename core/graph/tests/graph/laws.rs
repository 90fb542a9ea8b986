//! The semiring laws, and the two further ones that the best-first traversal relies on.

use std::fmt::Debug;

use proptest::array::uniform3;
use proptest::prelude::*;
use testwake_graph::{Boolean, Cost, Semiring, Tropical, Value, Viterbi};

use crate::seeded;

fn assert_laws<S: Semiring + Debug>([a, b, c]: [S; 3]) {
    assert_eq!(a.plus(b).plus(c), a.plus(b.plus(c)), "sums associate");
    assert_eq!(a.plus(b), b.plus(a), "sums commute");
    assert_eq!(a.plus(S::ZERO), a, "zero adds nothing");
    assert_eq!(a.times(b).times(c), a.times(b.times(c)), "products associate");
    assert_eq!([a.times(S::ONE), S::ONE.times(a)], [a; 2], "one changes no product");
    assert_eq!([a.times(S::ZERO), S::ZERO.times(a)], [S::ZERO; 2], "zero annihilates");
    assert_eq!(a.times(b.plus(c)), a.times(b).plus(a.times(c)), "left distribution");
    assert_eq!(b.plus(c).times(a), b.times(a).plus(c.times(a)), "right distribution");

    assert!([a, b].contains(&a.plus(b)), "a sum is one of its terms");
    assert_eq!(a.plus(b).rank(), a.rank().min(b.rank()), "a sum is its best term");
    assert_eq!(a.plus(S::ONE), S::ONE, "nothing is better than one");
}

/// Sixteenths, on which floating-point arithmetic is exact.
fn sixteenths(most: u16) -> impl Strategy<Value = f64> {
    (0..=most).prop_map(|it| f64::from(it) / 16.0)
}

fn lengths() -> impl Strategy<Value = f64> {
    prop_oneof![6 => sixteenths(999), 1 => Just(0.0), 1 => Just(f64::INFINITY)]
}

#[test]
fn a_distance_that_overflows_is_still_a_finite_number() {
    assert_eq!(Tropical(1e308).times(Tropical(1e308)).value(), Value::Number(f64::MAX));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn boolean(values in uniform3(any::<bool>())) {
        assert_laws(values.map(Boolean));
    }

    #[test]
    fn viterbi(values in uniform3(sixteenths(16))) {
        assert_laws(values.map(Viterbi));
    }

    #[test]
    fn tropical(values in uniform3(lengths())) {
        assert_laws(values.map(Tropical));
    }

    #[test]
    fn cost(values in uniform3(lengths())) {
        assert_laws(values.map(Cost));
    }
}
