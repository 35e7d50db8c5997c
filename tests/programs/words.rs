//! Formats, counts and sorts words: trait objects, the standard library, and a panic that is caught.

use std::collections::BTreeMap;
use std::fmt::Display;

fn main() {
    let mut counts = BTreeMap::<String, usize>::new();
    for number in 0..4000u32 {
        let word: Box<dyn Display> = match number % 3 {
            0 => Box::new(number * 7919 % 500),
            1 => Box::new(f64::from(number % 100) / 8.0),
            _ => Box::new(char::from(b'a' + (number % 26) as u8)),
        };
        *counts.entry(word.to_string().to_uppercase()).or_default() += 1;
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by_key(|(word, count)| (*count, word.len()));
    std::panic::set_hook(Box::new(|_| {}));
    let missing = std::panic::catch_unwind(|| ranked[ranked.len() * 2].1);
    println!("{:?} {}", ranked.last(), missing.is_err());
}
