//! The functions and labels of an executable.

use super::{Files, ObjectMap, Role, Symbol, Table, one_per_address};
use crate::gprof::options::Options;
use crate::gprof::quirks::Locator;
use crate::profile::LinkAddr;
use crate::symbols::{self, Binding, Image, Kind};

pub fn functions<'a>(
    image: &'a Image,
    locator: Option<&Locator<'a>>,
    options: &Options,
    objects: Option<&'a ObjectMap>,
) -> Table<'a> {
    let mut files = Files::default();
    let (mut wanted, mut unwanted) = (Vec::new(), Vec::new());
    for raw in image.symbols() {
        for mut symbol in options.policy.symbols_for(&raw, image) {
            let is_dropped =
                symbol.is_static && (options.no_statics || options.only_functions && !symbol.is_function());
            if is_dropped || objects.is_some_and(|objects| !objects.rename(&mut symbol)) {
                unwanted.push(symbol.address());
                continue;
            }
            let locator = locator.filter(|_| symbol.is_static || options.needs_every_source());
            let position = locator.and_then(|locator| locator.position(symbol.address()));
            symbol.source = position.map(|position| files.source(position));
            wanted.push(symbol);
        }
    }
    Table { symbols: options.policy.arrange(wanted, unwanted, image), files, ..Table::default() }
}

impl<'a> Symbol<'a> {
    /// Without an extent yet.
    pub fn from_raw(raw: &symbols::Symbol<'a>) -> Self {
        let role = if raw.kind == Kind::Function { Role::Function } else { Role::Label };
        Self {
            is_static: raw.binding == Binding::Local,
            ..Self::new(raw.name, raw.address..raw.address, role)
        }
    }
}

impl<'a> Table<'a> {
    /// Gives symbols their true extents, drops the labels within functions, and adds the stubs. The
    /// code at the `unwanted` addresses goes to the symbol before it, which is what `-a` asks for.
    pub(in crate::gprof) fn measure(
        mut named: Vec<Symbol<'a>>,
        mut unwanted: Vec<u64>,
        image: &'a Image,
    ) -> Vec<Symbol<'a>> {
        one_per_address(&mut named, |symbol| (!symbol.is_function(), symbol.is_static, symbol.underscores()));
        unwanted.sort_unstable();
        let mut symbols: Vec<Symbol<'a>> = Vec::with_capacity(named.len());
        let mut named = named.into_iter().peekable();
        let is_outside = |mark: &Symbol<'_>| image.function_at(LinkAddr(mark.address())).is_none();
        for code in image.functions() {
            let addresses = code.addresses.clone();
            let before = std::iter::from_fn(|| named.next_if(|symbol| symbol.address() < addresses.start));
            symbols.extend(before.filter(is_outside));
            if let Some(symbol) = named.next_if(|symbol| symbol.address() == addresses.start) {
                symbols.push(Symbol { addresses, role: Role::Function, ..symbol });
            } else if unwanted.binary_search(&addresses.start).is_err() {
                symbols.push(Symbol::new(code.symbol.as_bytes(), addresses, Role::Incidental));
            } else if let Some(previous) = symbols.last_mut().filter(|symbol| symbol.is_function()) {
                previous.addresses.end = addresses.end;
            }
        }
        symbols.extend(named.filter(is_outside));
        symbols
    }
}
