//! Every operation that the generator can choose.
//!
//! The closures are compiled without overflow checks, as kernels are by default.

// Each line is expanded for many types, and is written as a user's code might be.
#![allow(clippy::all, unused_comparisons)]

mod aggregate;
mod atomic;
mod float;
mod integer;

use std::collections::HashMap;
use std::iter;
use std::sync::LazyLock;

use crate::operation::Operation;
use crate::value::Type;

/// All of them.
pub fn all() -> impl Iterator<Item = &'static Operation> {
    let tables = [integer::ALL, float::ALL, aggregate::ALL, atomic::ALL];
    tables
        .into_iter()
        .flatten()
        .copied()
        .flatten()
        .copied()
        .flatten()
}

/// Those with this result, each as many times as its weight.
pub fn giving(result: Type) -> &'static [&'static Operation] {
    static BY_RESULT: LazyLock<HashMap<Type, Vec<&Operation>>> = LazyLock::new(|| {
        let mut by_result = HashMap::<_, Vec<_>>::new();
        for operation in all() {
            let copies = iter::repeat_n(operation, operation.weight);
            by_result
                .entry(operation.result)
                .or_default()
                .extend(copies);
        }
        by_result
    });
    &BY_RESULT[&result]
}
