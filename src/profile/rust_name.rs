//! Rust's names, as its two schemes of symbols spell them. One method is `app::<impl app::Stack<T>>::scan` or
//! `app::Stack<T>::scan` in the older one, and `<app::Stack<u8>>::scan` in v0.

use super::name::{Parts, nested};

/// What a function is called in both schemes. It has no generic arguments, and a closure has no place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RustName {
    /// As one would call it: `app::Stack::scan`.
    pub path: String,
    /// The trait that a method belongs to, or nothing.
    pub of_trait: String,
}

impl RustName {
    pub fn of(name: &str) -> Self {
        let (name, stem) = (Parts::of(name).path, |text: &str| Parts::of(text).stem());
        let Some((block, rest)) = impl_block(name) else {
            return Self { path: stem(name), of_trait: String::new() };
        };
        let (of_type, of_trait) = match block.strip_prefix("impl ") {
            Some(block) => split_outside(block, " for ").map_or((block, ""), |(first, last)| (last, first)),
            None => split_outside(block, " as ").unwrap_or((block, "")),
        };
        Self { path: stem(&[of_type, rest].concat()), of_trait: stem(of_trait) }
    }
}

/// Whether a symbol is in the older scheme, which is C++'s but for a hash at the end.
pub fn is_old_symbol(symbol: &str) -> bool {
    let hash = symbol.strip_prefix("_ZN").and_then(|rest| rest.rsplit_once("17h")?.1.as_bytes().get(..17));
    hash.is_some_and(|hash| hash[..16].iter().all(u8::is_ascii_hexdigit) && hash[16] == b'E')
}

/// What is within the brackets that name an `impl`, and what follows them.
fn impl_block(name: &str) -> Option<(&str, &str)> {
    let mut outer = nested(name).filter(|&(_, _, depth)| depth == 0).map(|(at, _, _)| at);
    let open = outer.find(|&at| name[at..].starts_with(if at == 0 { "<" } else { "<impl " }))?;
    let close = outer.next().filter(|&at| name[at..].starts_with(">::"))?;
    Some((&name[open + 1..close], &name[close + 1..]))
}

/// Splits at the first `word` that is outside brackets.
fn split_outside<'a>(text: &'a str, word: &str) -> Option<(&'a str, &'a str)> {
    let (at, _, _) = nested(text).find(|&(at, _, depth)| depth == 0 && text[at..].starts_with(word))?;
    Some((&text[..at], &text[at + word.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_schemes_give_one_name() {
        for (older, v0, path, of_trait) in [
            ("p::sum<f32>", "p::sum::<f32>", "p::sum", ""),
            ("p::Parser::run", "<p::Parser>::run", "p::Parser::run", ""),
            ("p::<impl q::Stack<T>>::scan<u8>", "<q::Stack<u8>>::scan", "q::Stack::scan", ""),
            ("p::<impl q::Into<A> for q::T<A>>::to", "<q::T<u8> as q::Into<u8>>::to", "q::T::to", "q::Into"),
            ("<q::T<A> as q::U>::f", "<q::T<<u8 as q::V>::W> as q::U>::f::<fn() -> u8>", "q::T::f", "q::U"),
            ("p::T::f::{closure#1}<u8> [p.rs:9]", "<p::T>::f::<u8>::{closure#1}", "p::T::f::{closure#1}", ""),
        ] {
            let expected = RustName { path: path.to_owned(), of_trait: of_trait.to_owned() };
            assert_eq!([older, v0].map(RustName::of), [expected.clone(), expected]);
        }
    }

    #[test]
    fn other_text_is_left_as_it_is() {
        for name in ["", "<", "<é", "<>", "main", "operator<"] {
            assert_eq!(RustName::of(name).path, name);
        }
    }
}
