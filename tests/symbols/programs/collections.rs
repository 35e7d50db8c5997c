//! Time in the standard library's generic code.

use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::hint::black_box;

fn main() {
    for _ in 0..12 {
        let mut keys: Vec<u64> = (0..30_000u64).map(|key| key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 50).collect();
        let (mut counts, mut ordered) = (HashMap::new(), BTreeMap::new());
        for &key in &keys {
            *counts.entry(format!("k{key}")).or_insert(0u64) += 1;
            ordered.insert(key, counts.len());
        }
        keys.sort();
        let heap: BinaryHeap<_> = counts.into_iter().filter(|(_, count)| count % 2 == 1).collect();
        black_box((heap.into_sorted_vec(), ordered, keys));
    }
}
