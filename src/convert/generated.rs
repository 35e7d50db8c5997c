//! Names for code that a process generates, from the perf map that its runtime writes.
//!
//! A runtime can put new code where old code was, so a place gets its name when it is sampled. If
//! the map has none for it yet, as when it is written at exit, it gets the last one that the map gives.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::event::RunAddr;
use crate::profile::{
    Builder, Function, GENERATED_CODE, LinkAddr, Location, LocationId, Module, SourceFile, SourceLine,
};

/// A piece of generated code, or an address in one that had no name when it was sampled.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Spot {
    Named(NameId),
    Unnamed { process: usize, address: u64 },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct NameId(usize);

/// One process's map: ranges that do not overlap, by their starts.
#[derive(Default)]
struct Map(BTreeMap<RunAddr, (RunAddr, NameId)>);

impl Map {
    /// Code that is written over, even in part, is dead, and so is forgotten whole.
    fn insert(&mut self, start: RunAddr, end: RunAddr, name: NameId) {
        while let Some((&old, _)) = self.0.range(..end).next_back().filter(|(_, (end, _))| *end > start) {
            self.0.remove(&old);
        }
        self.0.insert(start, (end, name));
    }

    fn find(&self, address: RunAddr) -> Option<NameId> {
        let (_, &(end, name)) = self.0.range(..=address).next_back()?;
        (address < end).then_some(name)
    }
}

#[derive(Default)]
pub struct Generated {
    /// By the index of the process in the ledger.
    maps: FxHashMap<usize, Map>,
    /// The processes that have had their first spot since they were last asked for.
    newcomers: Vec<usize>,
    names: Vec<String>,
    name_ids: FxHashMap<String, NameId>,
    spots: Vec<Spot>,
    spot_numbers: FxHashMap<Spot, usize>,
}

/// Tells a spot's number from an address in the process, which never has this bit.
const SPOT: u64 = 1 << 63;

impl Generated {
    /// Takes in whole lines of a process's map. Those that make no sense are passed over.
    pub fn read(&mut self, process: usize, lines: &[u8]) {
        for (start, end, name) in String::from_utf8_lossy(lines).lines().filter_map(parse_line) {
            let name = *self.name_ids.entry(name.to_owned()).or_insert_with(|| {
                self.names.push(name.to_owned());
                NameId(self.names.len() - 1)
            });
            self.maps.entry(process).or_default().insert(start, end, name);
        }
    }

    fn find(&self, process: usize, address: RunAddr) -> Option<NameId> {
        self.maps.get(&process)?.find(address)
    }

    /// What stands in a stack for the code that is at `address` now.
    pub fn spot(&mut self, process: usize, address: RunAddr) -> LinkAddr {
        self.maps.entry(process).or_insert_with(|| {
            self.newcomers.push(process);
            Map::default()
        });
        let spot =
            self.find(process, address).map_or(Spot::Unnamed { process, address: address.0 }, Spot::Named);
        let number = *self.spot_numbers.entry(spot).or_insert_with(|| {
            self.spots.push(spot);
            self.spots.len() - 1
        });
        LinkAddr(SPOT | number as u64)
    }

    pub fn take_newcomers(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.newcomers)
    }

    /// The location of what `spot` returned. All that has no name is one function.
    pub fn location(&self, builder: &mut Builder, spot: LinkAddr) -> LocationId {
        let Described { name, symbol, start } =
            self.function(spot).unwrap_or_else(|| Described::of(GENERATED_CODE));
        let module = builder.module(Module { path: GENERATED_CODE.to_owned(), ..Module::default() });
        let start = start.map(|(path, line)| SourceLine {
            file: builder.file(SourceFile { path: path.to_owned(), ..SourceFile::default() }),
            line,
        });
        let function = Function {
            name,
            symbol,
            module,
            address: None,
            start,
            aliases: Vec::new(),
            calls_are_lower_bound: false,
        };
        let function = builder.function(function);
        builder.location(Location { address: LinkAddr(0), function, line: None, inlined: Vec::new() })
    }

    fn function(&self, spot: LinkAddr) -> Option<Described<'_>> {
        let name = match *self.spots.get(spot.0.checked_sub(SPOT)? as usize)? {
            Spot::Named(name) => name,
            Spot::Unnamed { process, address } => self.find(process, RunAddr(address))?,
        };
        Some(Described::of(&self.names[name.0]))
    }
}

/// A line is the start and the size in hexadecimal, then the name, which may hold spaces.
fn parse_line(line: &str) -> Option<(RunAddr, RunAddr, &str)> {
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x").unwrap_or(word), 16).ok();
    let (start, rest) = line.trim().split_once(char::is_whitespace)?;
    let (size, name) = rest.trim_start().split_once(char::is_whitespace)?;
    let (start, size) = (hex(start)?, hex(size).filter(|&size| size > 0)?);
    Some((RunAddr(start), RunAddr(start.checked_add(size)?), name.trim_start()))
}

/// What a name in a map says about its function.
#[derive(Debug, PartialEq)]
struct Described<'a> {
    name: String,
    /// The same for all the versions that a runtime compiles of one function, and for no other.
    symbol: String,
    /// The path of its source, and its first line there.
    start: Option<(&'a str, u32)>,
}

impl<'a> Described<'a> {
    fn of(text: &'a str) -> Self {
        let plain = || Self { name: text.to_owned(), symbol: text.to_owned(), start: None };
        Self::javascript(text).or_else(|| Self::python(text)).unwrap_or_else(plain)
    }

    /// V8 writes `JS:*name /path/file.js:line:column`, with a mark for the tier that compiled it.
    fn javascript(text: &'a str) -> Option<Self> {
        const KINDS: [&str; 6] =
            ["JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"];
        let rest = KINDS.iter().find_map(|kind| text.strip_prefix(kind))?;
        let rest = rest.trim_start_matches(['~', '^', '+', '*', '\'']);
        let (named_file, line) = rest.rsplit_once(':')?.0.rsplit_once(':')?;
        // Both a name and a path can hold spaces.
        let space = named_file.find(" /").or_else(|| named_file.find(" file:")).or(named_file.rfind(' '))?;
        let (name, path) = (&named_file[..space], &named_file[space + 1..]);
        let (path, line) = (path.strip_prefix("file://").unwrap_or(path), line.parse::<u32>().ok()?);
        let name = match name {
            "" => format!("anonymous@{}:{line}", path.rsplit('/').next()?),
            _ => name.to_owned(),
        };
        Some(Self { name, symbol: format!("JS:{rest}"), start: (line > 0).then_some((path, line)) })
    }

    /// CPython writes `py::qualified.name:/path/file.py`.
    fn python(text: &'a str) -> Option<Self> {
        let (name, path) = text.strip_prefix("py::")?.split_once(':')?;
        // Every file has a `<module>`, and many have a `<lambda>`.
        let name = match name.strip_prefix('<').and_then(|name| name.strip_suffix('>')) {
            Some(kind) => format!("py::{kind}@{}", path.rsplit('/').next()?.trim_matches(['<', '>'])),
            None => format!("py::{name}"),
        };
        Some(Self { name, symbol: text.to_owned(), start: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_keeps_the_name_that_it_had_when_it_was_sampled() {
        let mut generated = Generated::default();
        let early = generated.spot(0, RunAddr(0x3000));
        generated.read(0, b"1000 100 old one\r\n\nnonsense\n0x3000  0x10 late\nffffffffffffffff 2 wraps\n");
        let before = generated.spot(0, RunAddr(0x1080));
        generated.read(0, b"1040 50 new\n");
        let [after, dead] = [0x1080, 0x1000].map(|address| generated.spot(0, RunAddr(address)));
        let elsewhere = generated.spot(1, RunAddr(0x1080));
        let names = [early, before, after, dead, elsewhere, LinkAddr(0x1080)]
            .map(|spot| generated.function(spot).map(|function| function.name).unwrap_or_default());
        assert_eq!(names, ["late", "old one", "new", "", "", ""]);
    }

    #[test]
    fn the_tiers_of_a_function_are_one_function() {
        let optimised = Described::of("JS:*get size /my app/a.js:3:13");
        assert_eq!(optimised, Described::of("LazyCompile:~get size /my app/a.js:3:13"));
        assert_eq!((&*optimised.name, optimised.start), ("get size", Some(("/my app/a.js", 3))));
        for (text, name) in [
            ("JS:^ node:internal/timers:7:1", "anonymous@timers:7"),
            ("py::Shape.area:/src/p.py", "py::Shape.area"),
            ("py::<module>:/src/p.py", "py::module@p.py"),
            ("int Main.fib(int)", "int Main.fib(int)"),
        ] {
            assert_eq!(Described::of(text).name, name);
        }
    }
}
