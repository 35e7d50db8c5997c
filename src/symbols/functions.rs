//! Which stretch of code bears which name.

use std::ops::Range;

use super::image::Image;
use super::table::{self, Binding, Kind, Symbol};
use super::{clones, implementations, names, pe_labels, plt};

/// A named stretch of machine code: a function, one of its clones, or a stub.
#[derive(Clone, Debug)]
pub struct Code {
    pub addresses: Range<u64>,
    /// As the linker knows it, without a version.
    pub symbol: Box<str>,
    /// As in `Symbol`.
    pub scope: u32,
    /// Its other symbols. They can be other functions, which were folded into one for being identical.
    pub aliases: Vec<Alias>,
}

#[derive(Clone, Debug)]
pub struct Alias {
    pub symbol: Box<str>,
    pub scope: u32,
}

impl Code {
    /// Code that has one name, which all can see.
    pub(super) fn new(addresses: Range<u64>, symbol: Box<str>) -> Self {
        Self { addresses, symbol, scope: 0, aliases: Vec::new() }
    }
}

pub(super) fn of(image: &Image) -> Vec<Code> {
    let mut symbols = if image.is_stripped() { table::dynamic(image) } else { image.symbols() };
    let stubs = plt::stubs(image, &symbols);
    symbols.retain(Symbol::names_code);
    pe_labels::drop_from(&mut symbols, image);
    symbols.sort_by_key(|symbol| symbol.address);

    let mut functions: Vec<Code> = Vec::with_capacity(symbols.len() + stubs.len());
    let mut sized_until = 0;
    for aliases in symbols.chunk_by(|a, b| a.address == b.address) {
        let start = aliases[0].address;
        let size = aliases.iter().map(|symbol| symbol.size).max().unwrap_or(0);
        let Some(section) = image.code_section_at(start) else { continue };
        let Some(best) = aliases.iter().min_by_key(|symbol| preference(symbol)) else { continue };
        let mut end = section.addresses.end;
        if size > 0 {
            // A second entry into a function takes over the rest of it.
            end = end.min(start.saturating_add(size).max(sized_until));
            sized_until = end;
        } else if start < sized_until || plt::is_stub_section(section) {
            continue;
        }
        let others = aliases.iter().filter(|other| other.name != best.name && may_be_folded(other));
        let aliases =
            others.map(|other| Alias { symbol: linker_name(other, image), scope: other.scope }).collect();
        functions.push(Code {
            addresses: start..end,
            symbol: linker_name(best, image),
            scope: best.scope,
            aliases,
        });
    }
    add(&mut functions, stubs);
    let implementations = implementations::find(image, &symbols, &functions);
    add(&mut functions, implementations);
    functions
}

/// Keeps `functions` in order and without overlaps.
fn add(functions: &mut Vec<Code>, more: Vec<Code>) {
    functions.extend(more);
    functions.sort_by_key(|code| code.addresses.start);
    functions.dedup_by_key(|code| code.addresses.start);
    for next in 1..functions.len() {
        let limit = functions[next].addresses.start;
        let end = &mut functions[next - 1].addresses.end;
        *end = limit.min(*end);
    }
}

/// Whether a further symbol for some code can be a function of its own. In C a weak symbol or an old
/// version is one more name for the same function, but every C++ template is weak.
fn may_be_folded(symbol: &Symbol<'_>) -> bool {
    let is_old = symbol.name.contains(&b'@') && !symbol.name.windows(2).any(|pair| pair == b"@@");
    symbol.kind != Kind::Label
        && !is_old
        && (symbol.binding != Binding::Weak || symbol.name.starts_with(b"_Z"))
}

impl Symbol<'_> {
    /// Whether it can be the name of a function. Labels that start with `$` or `.` tell
    /// disassemblers about instruction sets and sections, or are the assembler's own.
    pub fn names_code(&self) -> bool {
        let named = match self.kind {
            Kind::Function | Kind::Indirect => !self.name.is_empty(),
            Kind::Label => !matches!(self.name.first(), None | Some(b'$' | b'.')),
            Kind::Data => false,
        };
        named && self.in_code
    }
}

/// Orders aliases so that the name that a programmer would call comes first.
fn preference(symbol: &Symbol<'_>) -> impl Ord {
    let name = String::from_utf8_lossy(symbol.name);
    let (name, version) = name.split_once('@').unwrap_or((&name, "@"));
    let is_obsolete = !version.starts_with('@');
    let underscores = name.bytes().take_while(|&byte| byte == b'_').count();
    (
        symbol.kind == Kind::Label,
        symbol.kind == Kind::Indirect,
        clones::split(name).base.len() < name.len(),
        symbol.binding == Binding::Local,
        underscores,
        is_obsolete,
        name.len(),
    )
}

fn linker_name(symbol: &Symbol<'_>, image: &Image) -> Box<str> {
    let mut name = symbol.name;
    if image.prefixes_names() {
        name = name.strip_prefix(b"_").unwrap_or(name);
    }
    let unversioned = name.split(|&byte| byte == b'@').next().filter(|name| !name.is_empty());
    names::text(unversioned.unwrap_or(name)).into()
}
