//! Symspecs, which choose symbols by file, function or line.

use std::cell::OnceCell;

use super::options::{Choice, Options, Subject};
use super::quirks::Policy;
use super::table::{Symbol, Table};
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

/// For each symbol, whether it is in the set.
pub type Set = Vec<bool>;

/// The symbols that the options include in one subject, and those that they exclude.
pub struct Selection {
    /// `None` if nothing restricts it.
    included: Option<Set>,
    excluded: Set,
}

impl Selection {
    pub fn has_includes(&self) -> bool {
        self.included.is_some()
    }

    pub fn includes(&self, symbol: usize) -> bool {
        self.included.as_ref().is_some_and(|set| set[symbol])
    }

    pub fn excludes(&self, symbol: usize) -> bool {
        self.excluded.get(symbol) == Some(&true)
    }

    pub fn selects(&self, symbol: usize) -> bool {
        self.includes(symbol) || !self.has_includes() && !self.excludes(symbol)
    }
}

pub struct Selections {
    pub flat: Selection,
    pub graph: Selection,
    pub time: Selection,
    pub counts: Selection,
    pub source: Selection,
    /// Sets of callers and callees.
    included_arcs: Vec<(Set, Set)>,
    excluded_arcs: Vec<(Set, Set)>,
}

impl Selections {
    pub fn new(table: &Table<'_>, options: &Options, warnings: &mut Vec<String>) -> Self {
        let (policy, is_free) = (options.policy, options.policy.reads_symspecs_freely());
        let mut matcher = Matcher { table, policy, is_free, readable: OnceCell::new(), warnings };
        let chosen = |subject, includes| {
            let is_wanted = move |choice: &&Choice| (choice.subject, choice.includes) == (subject, includes);
            options.choices.iter().filter(is_wanted).map(|choice| &choice.symspec[..])
        };
        let is_hook =
            |symbol| policy.hook_names().iter().any(|hook| hook.as_bytes() == table.plain_name(symbol));
        let hooks: Set = table.symbols.iter().map(is_hook).collect();
        let mut select = |subject, preset: Option<&Set>| {
            let included = matcher.find_each(chosen(subject, true));
            let mut excluded = matcher.find_each(chosen(subject, false));
            excluded.extend(preset.cloned());
            Selection {
                included: policy.unite(&included),
                excluded: policy.unite(&excluded).unwrap_or_default(),
            }
        };
        Self {
            flat: select(Subject::Flat, Some(&hooks)),
            graph: select(Subject::Graph, Some(&hooks)),
            time: select(Subject::Time, Some(&hooks)),
            counts: select(Subject::Counts, None),
            source: select(Subject::Source, None),
            included_arcs: matcher.find_arcs(chosen(Subject::Arcs, true)),
            excluded_arcs: matcher.find_arcs(chosen(Subject::Arcs, false)),
        }
    }

    pub fn restricts_arcs(&self) -> bool {
        !self.included_arcs.is_empty() || !self.excluded_arcs.is_empty()
    }

    pub fn keeps_arc(&self, caller: usize, callee: usize) -> bool {
        let is_among =
            |arcs: &[(Set, Set)]| arcs.iter().any(|(callers, callees)| callers[caller] && callees[callee]);
        is_among(&self.included_arcs) || self.included_arcs.is_empty() && !is_among(&self.excluded_arcs)
    }
}

struct Matcher<'m, 'a> {
    table: &'m Table<'a>,
    policy: Policy,
    /// Whether demangled names, the names of clones' functions, and paths match too.
    is_free: bool,
    /// For each symbol, the name of its function in the source.
    readable: OnceCell<Vec<String>>,
    warnings: &'m mut Vec<String>,
}

impl Matcher<'_, '_> {
    fn find_each<'t>(&mut self, symspecs: impl Iterator<Item = &'t [u8]>) -> Vec<Set> {
        symspecs.map(|text| self.find(text)).collect()
    }

    /// The callers and the callees of each `FROM/TO`.
    fn find_arcs<'t>(&mut self, symspecs: impl Iterator<Item = &'t [u8]>) -> Vec<(Set, Set)> {
        let mut arcs = Vec::new();
        for text in symspecs {
            if let (from, Some(to)) = split_arc(text) {
                arcs.push((self.find(from), self.find(to)));
            } else {
                let text = String::from_utf8_lossy(text);
                self.warn(format!("`{text}` names no arc, so -k does nothing; write FROM/TO"));
            }
        }
        self.policy.sift_arcs(arcs)
    }

    fn find(&mut self, text: &[u8]) -> Set {
        if !self.is_free {
            return self.matches(Symspec::parse(split_arc(text).0));
        }
        let found = Symspec::readings(text).map(|spec| self.matches(spec)).find(|set| set.contains(&true));
        found.unwrap_or_else(|| {
            let text = String::from_utf8_lossy(text);
            self.warn(format!("`{text}` matches no function, file or line; `-b -z -p` lists every name"));
            vec![false; self.table.symbols.len()]
        })
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn matches(&self, spec: Symspec<'_>) -> Set {
        let files = self.files(spec.file);
        let matches = |(index, symbol): (usize, &Symbol<'_>)| {
            (spec.file.is_empty() || symbol.source.is_some_and(|source| files[source.file as usize]))
                && (spec.line == 0 || symbol.source.is_some_and(|source| source.line == spec.line))
                && (spec.name.is_empty()
                    || spec.name == self.table.plain_name(symbol)
                    || self.is_called(index, spec.name))
        };
        self.table.symbols.iter().enumerate().map(matches).collect()
    }

    fn files(&self, name: &[u8]) -> Vec<bool> {
        let (paths, name) = (&self.table.files.paths, &*host::path(name));
        if self.is_free {
            return paths.iter().map(|path| path.ends_with(name)).collect();
        }
        let last = paths.iter().rposition(|path| path.file_name() == Some(name.as_os_str()));
        (0..paths.len()).map(|index| Some(index) == last).collect()
    }

    /// Whether the source calls a symbol's function `name`, with or without its parameters.
    fn is_called(&self, symbol: usize, name: &[u8]) -> bool {
        if !self.is_free {
            return false;
        }
        let readable = |symbol: &Symbol<'_>| {
            let raw = String::from_utf8_lossy(self.table.plain_name(symbol));
            demangle::readable(clones::split(raw.trim_start_matches('.')).base)
        };
        let readable =
            &self.readable.get_or_init(|| self.table.symbols.iter().map(readable).collect())[symbol];
        name == &*self.table.symbols[symbol].name
            || readable.as_bytes() == name
            || readable.contains('(') && Parts::of(readable).path.as_bytes() == name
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
