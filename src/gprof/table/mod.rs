//! The symbols that the classic reports speak of.

mod executable;
mod files;
mod finder;
mod lines;

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use rustc_hash::FxHashMap;

pub use self::files::{ObjectMap, external_symbols};
use self::finder::Finder;
use super::options::Options;
use crate::error::{Error, Result};
use crate::symbols::{Image, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Function,
    /// A symbol that is not typed as a function.
    Label,
    /// The code of one source line.
    Line,
    /// A stub, or `<unknown>`: in no report unless the profile has something for it.
    Incidental,
    /// `<indirect child>`: only ever a callee, without an entry or a number.
    Placeholder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    /// An index into `Table::files`.
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct Symbol<'a> {
    pub name: Cow<'a, [u8]>,
    pub addresses: Range<u64>,
    pub role: Role,
    pub is_static: bool,
    /// Whether `-R` has renamed it to its object file.
    pub is_object: bool,
    pub source: Option<Source>,
}

impl<'a> Symbol<'a> {
    pub fn new(name: impl Into<Cow<'a, [u8]>>, addresses: Range<u64>, role: Role) -> Self {
        Self { name: name.into(), addresses, role, is_static: false, is_object: false, source: None }
    }

    pub fn address(&self) -> u64 {
        self.addresses.start
    }

    pub fn is_function(&self) -> bool {
        self.role == Role::Function
    }

    /// Whether the program's symbol table or its source has it.
    pub fn is_the_programs(&self) -> bool {
        !matches!(self.role, Role::Incidental | Role::Placeholder)
    }

    /// Sorts as the name does, but mostly without reading it.
    pub fn name_key(&self) -> (u64, &[u8]) {
        let start = std::array::from_fn(|index| self.name.get(index).copied().unwrap_or(0));
        (u64::from_be_bytes(start), &self.name)
    }

    /// Among otherwise equal names for one address, the one with the fewest leading underscores wins.
    pub fn underscores(&self) -> usize {
        self.name.iter().take(2).take_while(|&&byte| byte == b'_').count()
    }
}

/// Source files, in the order in which symbols first named them.
#[derive(Default)]
pub struct Files<'a> {
    pub paths: Vec<&'a Path>,
    numbers: FxHashMap<&'a std::ffi::OsStr, u32>,
}

impl<'a> Files<'a> {
    pub fn source(&mut self, position: Position<'a>) -> Source {
        let file = *self.numbers.entry(position.file.as_os_str()).or_insert_with(|| {
            self.paths.push(position.file);
            self.paths.len() as u32 - 1
        });
        Source { file, line: position.line }
    }
}

/// Symbols by address, one for each address and without overlaps, then those that have no code.
#[derive(Default)]
pub struct Table<'a> {
    pub(super) symbols: Vec<Symbol<'a>>,
    pub(super) files: Files<'a>,
    /// Whether the compiler put an underscore before every name, as for 32-bit Windows.
    pub(super) has_underscores: bool,
    /// Whether 32-bit addresses are shown widened by their sign.
    pub(super) has_signed_addresses: bool,
    finder: Finder,
}

impl<'a> Table<'a> {
    /// The symbols of an executable, with line symbols if they are asked for.
    pub fn of_executable(
        image: &'a Image,
        options: &Options,
        objects: Option<&'a ObjectMap>,
    ) -> Result<Self> {
        let locator = options.policy.locator(image);
        let mut table = executable::functions(image, locator.as_ref(), options, objects);
        if !table.symbols.iter().any(Symbol::is_the_programs) {
            let message = "it has no symbols; name the executable as it was before `strip`, \
                           put its debug file beside it, or give its symbols with -S";
            return Err(Error::in_file(image.path(), message));
        }
        if options.by_line && options.policy.needs_lines(options) {
            lines::add(&mut table, image, locator.as_ref(), options.policy);
        }
        Ok(table.indexed(image, options))
    }

    /// The symbols that `external_symbols` found.
    pub fn of_list(symbols: Vec<Symbol<'a>>, image: &Image, options: &Options) -> Self {
        Self { symbols: options.policy.arrange_listed(symbols, image), ..Self::default() }
            .indexed(image, options)
    }

    fn indexed(mut self, image: &Image, options: &Options) -> Self {
        self.finder = Finder::new(self.symbols.iter().map(|symbol| symbol.addresses.clone()).collect());
        self.has_underscores = image.prefixes_names();
        self.has_signed_addresses = options.policy.widens_addresses(image);
        self
    }

    /// The symbols that have an address.
    pub(super) fn placed(&self) -> &[Symbol<'a>] {
        &self.symbols[..self.finder.len()]
    }

    /// The index of the symbol that holds `address`.
    pub(super) fn at(&self, address: u64) -> Option<usize> {
        self.finder.at(address)
    }

    /// Adds a symbol that stands for no code, and returns its index.
    pub(super) fn add_special(&mut self, name: &'static str, role: Role) -> usize {
        self.symbols.push(Symbol::new(name.as_bytes(), 0..0, role));
        self.symbols.len() - 1
    }

    pub(super) fn path(&self, source: Source) -> &'a Path {
        self.files.paths[source.file as usize]
    }

    /// A symbol's name without the underscore that the compiler may have put before it.
    pub(super) fn plain_name<'s>(&self, symbol: &'s Symbol<'_>) -> &'s [u8] {
        symbol.name.strip_prefix(b"_").filter(|_| self.has_underscores).unwrap_or(&symbol.name)
    }

    pub(super) fn shown_address(&self, address: u64) -> u64 {
        if self.has_signed_addresses { i64::from(address as i32) as u64 } else { address }
    }
}

/// Sorts by address and keeps the first of the symbols at one address that has the least `rank`.
pub fn one_per_address<Rank: Ord>(symbols: &mut Vec<Symbol<'_>>, rank: impl Fn(&Symbol<'_>) -> Rank) {
    symbols.sort_by(|a, b| a.address().cmp(&b.address()).then_with(|| rank(a).cmp(&rank(b))));
    symbols.dedup_by_key(|symbol| symbol.address());
}

/// Makes each symbol reach to the next one, and the last to `end`.
pub fn stretch(symbols: &mut [Symbol<'_>], mut end: u64) {
    for symbol in symbols.iter_mut().rev() {
        symbol.addresses.end = end.max(symbol.address());
        end = symbol.address();
    }
}
