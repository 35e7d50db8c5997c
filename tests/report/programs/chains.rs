//! Nearly all of its time is in the standard library's iterators and collections.

use std::collections::{BTreeMap, HashSet};
use std::hint::black_box;

#[inline(never)]
fn distinct<T: std::hash::Hash + Eq>(items: impl Iterator<Item = T>) -> usize {
    items.collect::<HashSet<_>>().len()
}

fn main() {
    for round in 0..12_u64 {
        let mut words: Vec<String> = (0..40_000_u64).map(|n| (n * 7919 % 10_007 + round).to_string()).collect();
        words.sort_by_key(|word| word.bytes().rev().map(u64::from).sum::<u64>());
        let lengths: BTreeMap<_, _> = words.iter().filter(|word| word.contains('7')).map(|word| (word, word.len())).collect();
        black_box((lengths, distinct(words.iter()), distinct(words.iter().flat_map(|word| word.chars()))));
    }
}
