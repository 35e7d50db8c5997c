//! Symspecs, which choose symbols by file, function or line.

use std::borrow::Cow;
use std::cell::{LazyCell, OnceCell};
use std::ffi::OsStr;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::quirks::Policy;
use super::table::{Source, Symbol, Table};
use crate::profile::name::Parts;
use crate::symbols::{clones, demangle};
use crate::sys::host;

/// What a symbol must be to match. Empty parts match anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Symspec<'a> {
    file: &'a [u8],
    name: &'a [u8],
    line: u32,
}

impl<'a> Symspec<'a> {
    /// Reads `FILE:NAME`, `FILE:LINE`, or one of the three alone, of which a file has a dot.
    pub fn parse(text: &'a [u8]) -> Self {
        let (file, rest) = match text.iter().rposition(|&byte| byte == b':') {
            Some(colon) => (&text[..colon], &text[colon + 1..]),
            None if text.contains(&b'.') => (text, &[][..]),
            None => (&[][..], text),
        };
        let digits = rest.iter().take_while(|byte| byte.is_ascii_digit());
        let line =
            digits.fold(0u32, |line, digit| line.saturating_mul(10).saturating_add(u32::from(digit - b'0')));
        Self { file, name: if rest.first().is_some_and(u8::is_ascii_digit) { &[] } else { rest }, line }
    }

    /// The readings of a text in which dots and colons may belong to the name, best first.
    fn readings(text: &'a [u8]) -> impl Iterator<Item = Self> {
        let colon = text.iter().position(|&byte| byte == b':');
        let in_file = colon.map(|colon| Self { file: &text[..colon], name: &text[colon + 1..], line: 0 });
        [Self::parse(text), Self { name: text, ..Self::default() }].into_iter().chain(in_file)
    }
}

/// `FROM` and `TO` of `FROM/TO`.
fn split_arc(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    text.iter()
        .position(|&byte| byte == b'/')
        .map_or((text, None), |slash| (&text[..slash], Some(&text[slash + 1..])))
}

/// Symbols by their indices.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Set {
    /// The stretches of adjacent members, in order.
    pub runs: Vec<Range<usize>>,
}

impl Set {
    pub fn symbols(&self) -> impl Iterator<Item = usize> {
        self.runs.iter().cloned().flatten()
    }

    pub fn size(&self) -> usize {
        self.runs.iter().map(Range::len).sum()
    }

    pub fn contains(&self, symbol: usize) -> bool {
        let run = self.runs.get(self.runs.partition_point(|run| run.end <= symbol));
        run.is_some_and(|run| run.start <= symbol)
    }
}

/// The indices must not fall.
impl FromIterator<usize> for Set {
    fn from_iter<Indices: IntoIterator<Item = usize>>(indices: Indices) -> Self {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for index in indices {
            match runs.last_mut() {
                Some(run) if index <= run.end => run.end = index + 1,
                _ => runs.push(index..index + 1),
            }
        }
        Self { runs }
    }
}

/// Something by which a symbol can be looked up.
#[derive(PartialEq, Eq, Hash)]
enum Key<'k> {
    Name(Cow<'k, [u8]>),
    Line(u32),
    FileName(Option<&'k OsStr>),
}

/// Finds the symbols of symspecs, of which a script may write one for each function.
pub struct Matcher<'m, 'a> {
    table: &'m Table<'a>,
    policy: Policy,
    /// Whether demangled names, the names of clones' functions, and paths match too.
    is_free: bool,
    index: OnceCell<FxHashMap<Key<'m>, Vec<usize>>>,
    found: FxHashMap<&'m [u8], Set>,
    not_arcs: FxHashSet<&'m [u8]>,
    warnings: &'m mut Vec<String>,
}

impl<'m, 'a> Matcher<'m, 'a> {
    pub fn new(table: &'m Table<'a>, policy: Policy, warnings: &'m mut Vec<String>) -> Self {
        let (index, found, not_arcs) = Default::default();
        Self { table, policy, is_free: policy.reads_symspecs_freely(), index, found, not_arcs, warnings }
    }

    pub fn find_each(&mut self, symspecs: impl Iterator<Item = &'m [u8]>) -> Vec<Set> {
        symspecs.map(|text| self.find(text)).collect()
    }

    /// The callers and the callees of each `FROM/TO`.
    pub fn find_arcs(&mut self, symspecs: impl Iterator<Item = &'m [u8]>) -> Vec<(Set, Set)> {
        let mut arcs = Vec::new();
        for text in symspecs {
            if let (from, Some(to)) = split_arc(text) {
                arcs.push((self.find(from), self.find(to)));
            } else if self.not_arcs.insert(text) {
                let text = String::from_utf8_lossy(text);
                self.warnings.push(format!("`{text}` names no arc, so -k does nothing; write FROM/TO"));
            }
        }
        self.policy.sift_arcs(arcs)
    }

    fn find(&mut self, text: &'m [u8]) -> Set {
        if !self.found.contains_key(text) {
            let set = self.search(text);
            self.found.insert(text, set);
        }
        self.found[text].clone()
    }

    fn search(&mut self, text: &[u8]) -> Set {
        if !self.is_free {
            return self.matches(Symspec::parse(split_arc(text).0));
        }
        let found = Symspec::readings(text).map(|spec| self.matches(spec)).find(|set| !set.runs.is_empty());
        found.unwrap_or_else(|| {
            let text = String::from_utf8_lossy(text);
            self.warnings
                .push(format!("`{text}` matches no function, file or line; `-b -z -p` lists every name"));
            Set::default()
        })
    }

    fn matches(&self, spec: Symspec<'_>) -> Set {
        let (table, file) = (self.table, &*host::path(spec.file));
        let key = match spec {
            Symspec { name: [_, ..], .. } => Key::Name(spec.name.into()),
            Symspec { line: 1.., .. } => Key::Line(spec.line),
            Symspec { file: [_, ..], .. } => Key::FileName(file.file_name()),
            _ => return (0..table.symbols.len()).collect(),
        };
        let last_so_named = LazyCell::new(|| {
            table.files.paths.iter().rposition(|path| path.file_name() == Some(file.as_os_str()))
        });
        let is_in_file = |source: Source| match self.is_free {
            true => table.path(source).ends_with(file),
            false => *last_so_named == Some(source.file as usize),
        };
        let matches = |&symbol: &usize| {
            let source = table.symbols[symbol].source;
            (spec.line == 0 || source.is_some_and(|source| source.line == spec.line))
                && (spec.file.is_empty() || source.is_some_and(is_in_file))
        };
        let index: &FxHashMap<Key<'_>, _> = self.index.get_or_init(|| self.make_index());
        index.get(&key).into_iter().flatten().copied().filter(matches).collect()
    }

    fn make_index(&self) -> FxHashMap<Key<'m>, Vec<usize>> {
        let mut index: FxHashMap<Key, Vec<usize>> = FxHashMap::default();
        for (at, symbol) in self.table.symbols.iter().enumerate() {
            let place =
                |source: Source| [Key::Line(source.line), Key::FileName(self.table.path(source).file_name())];
            let names = self.names(symbol).into_iter().map(Key::Name);
            for key in names.chain(symbol.source.into_iter().flat_map(place)) {
                index.entry(key).or_default().push(at);
            }
        }
        index
    }

    /// The linker's name and, if they match too, the source's with and without its parameters.
    fn names(&self, symbol: &'m Symbol<'_>) -> Vec<Cow<'m, [u8]>> {
        let plain = self.table.plain_name(symbol);
        let mut names = vec![Cow::from(plain)];
        if self.is_free {
            let raw = String::from_utf8_lossy(plain);
            let readable = demangle::readable(clones::split(raw.trim_start_matches('.')).base);
            let path = readable.contains('(').then(|| Parts::of(&readable).path.as_bytes().to_vec());
            names.extend([Cow::from(&*symbol.name), readable.into_bytes().into()]);
            names.extend(path.map(Cow::from));
            names.dedup();
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::Symspec;

    #[test]
    fn each_form_is_told_by_its_punctuation() {
        for (text, file, name, line) in [
            ("main", "", "main", 0),
            ("main.c", "main.c", "", 0),
            ("12", "", "", 12),
            ("main.c:f", "main.c", "f", 0),
            ("odd:", "odd", "", 0),
            (":.mul", "", ".mul", 0),
            ("c:main.c:7x", "c:main.c", "", 7),
            ("", "", "", 0),
        ] {
            assert_eq!(
                Symspec::parse(text.as_bytes()),
                Symspec { file: file.as_bytes(), name: name.as_bytes(), line }
            );
        }
    }
}
