//! The listings of `nm` that `-S` and `-R` read.

use std::borrow::Cow;

use super::{Role, Symbol};
use crate::report::source;

/// More than any program has. A file of short lines would otherwise take many times its size in memory.
const MAX_SYMBOLS: usize = 5_000_000;
const TOO_MANY: &str = "it lists over 5,000,000 symbols; check that it is the right file";

/// The lines that hold anything, trimmed, with their numbers.
fn lines(text: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    (1..).zip(source::lines(text).map(<[u8]>::trim_ascii)).filter(|(_, line)| !line.is_empty())
}

fn words(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

/// The code symbols in lines of `ADDRESS TYPE NAME`. A weak one may be data, so it is given as a label.
pub fn external_symbols(text: &[u8]) -> Result<Vec<Symbol<'_>>, &'static str> {
    let symbol = |(_, line)| {
        let mut words = words(line);
        let (address, kind, name) = (str::from_utf8(words.next()?).ok()?, words.next()?, words.next()?);
        let address = u64::from_str_radix(address.trim_start_matches("0x"), 16).ok()?;
        let role = match kind {
            b"T" | b"t" => Role::Function,
            b"W" => Role::Label,
            _ => return None,
        };
        Some(Symbol { is_static: kind == b"t", ..Symbol::new(name, address..address, role) })
    };
    let symbols: Vec<_> = lines(text).filter_map(symbol).take(MAX_SYMBOLS + 1).collect();
    if symbols.len() > MAX_SYMBOLS {
        return Err(TOO_MANY);
    }
    if !symbols.iter().any(Symbol::is_function) {
        return Err("it lists no functions; give -S the output of `nm PROGRAM`, saved as ASCII or UTF-8");
    }
    Ok(symbols)
}

struct Definition {
    symbol: Vec<u8>,
    object: usize,
    is_first: bool,
}

/// Which object file defines each symbol.
pub struct ObjectMap {
    /// One for each run of lines.
    objects: Vec<Vec<u8>>,
    /// By symbol.
    definitions: Vec<Definition>,
}

impl ObjectMap {
    /// Reads lines of `OBJECT:... NAME`.
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let (mut objects, mut definitions) = (Vec::<Vec<u8>>::new(), Vec::new());
        // `nm` also prints a heading for each archive, and a remark on each object without symbols.
        let is_remark = |line: &[u8]| line.starts_with(b"No symbols in ") || line.ends_with(b": no symbols");
        for (number, line) in lines(text).filter(|(_, line)| !line.ends_with(b":") && !is_remark(line)) {
            let colon = line.iter().position(|&byte| byte == b':').filter(|_| !line.contains(&0));
            let Some((object, symbol)) =
                colon.and_then(|at| Some((&line[..at], words(&line[at + 1..]).next_back()?)))
            else {
                return Err(format!(
                    "line {number} is not `OBJECT:... NAME`; give -R the output of \
                     `nm --extern-only --defined-only -v --print-file-name *.o`, saved as ASCII or UTF-8"
                ));
            };
            if definitions.len() == MAX_SYMBOLS {
                return Err(TOO_MANY.to_owned());
            }
            let is_first = objects.last().is_none_or(|last| last != object);
            if is_first {
                objects.push(object.to_vec());
            }
            definitions.push(Definition { symbol: symbol.to_vec(), object: objects.len() - 1, is_first });
        }
        definitions.sort_by(|a, b| a.symbol.cmp(&b.symbol));
        Ok(Self { objects, definitions })
    }

    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    pub(in crate::gprof) fn objects(&self) -> impl Iterator<Item = &[u8]> {
        self.objects.iter().map(Vec::as_slice)
    }

    /// An object's first symbol stands for all of it. Returns false for the others.
    pub(super) fn rename<'a>(&'a self, symbol: &mut Symbol<'a>) -> bool {
        let Some(definition) = self.find(&symbol.name) else { return true };
        (symbol.name, symbol.is_object) = (Cow::from(&self.objects[definition.object]), true);
        definition.is_first
    }

    /// Several objects can define one weak symbol, and the standard library's search does not
    /// promise which of them it finds. This one finds what C's `bsearch` does.
    fn find(&self, name: &[u8]) -> Option<&Definition> {
        let mut rest = &self.definitions[..];
        loop {
            let middle = rest.get(rest.len() / 2)?;
            rest = match name.cmp(&middle.symbol) {
                std::cmp::Ordering::Equal => return Some(middle),
                std::cmp::Ordering::Less => &rest[..rest.len() / 2],
                std::cmp::Ordering::Greater => &rest[rest.len() / 2 + 1..],
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_line_end_will_do() {
        for end in ["\n", "\r\n", "\r"] {
            let symbols = ["10 T f", "20 t g", ""].join(end);
            assert_eq!(external_symbols(symbols.as_bytes()).unwrap().len(), 2);
            let map = ObjectMap::parse(["a.o:10 T f", "b.o:20 T g"].join(end).as_bytes()).unwrap();
            assert_eq!(Vec::from_iter(map.objects()), [b"a.o", b"b.o"]);
            let refusal = ObjectMap::parse(["a.o:10 T f", "", "junk"].join(end).as_bytes()).err().unwrap();
            assert!(refusal.starts_with("line 3 "), "{refusal}");
        }
    }
}
