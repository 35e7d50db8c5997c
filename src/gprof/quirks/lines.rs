//! The quirks in the source lines that GNU gprof finds, and in how it names them.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Policy::{self, Correct, GnuExact};
use super::implied_file::ImpliedFiles;
use super::symbols::text_section;
use crate::gprof::table::Symbol;
use crate::symbols::{self, Binding, DebugInfo, Image, Instance, Kind, Position};

/// Looks addresses up in DWARF.
pub struct Locator<'a> {
    debug_info: DebugInfo<'a>,
    /// `None` unless GNU's mistakes are wanted.
    implied_files: Option<ImpliedFiles>,
    /// In a PE file GNU needs a function as well as a line, and where it finds neither, it tries
    /// again this much further on.
    retry_distance: Option<u64>,
}

impl<'a> Locator<'a> {
    /// The line at an address. Where DWARF 5 implies file 1, GNU gprof 2.40 takes file 0.
    pub fn position(&self, address: u64) -> Option<Position<'a>> {
        let address = self.consulted(address);
        if self.retry_distance.is_some() {
            self.debug_info.innermost_at(address)?;
        }
        let position = self.debug_info.position(address)?;
        let mistake = |files: &ImpliedFiles| files.mistake_at(&self.debug_info, address, position.file);
        Some(Position {
            file: self.implied_files.as_ref().and_then(mistake).unwrap_or(position.file),
            ..position
        })
    }

    pub fn instance(&self, address: u64) -> Option<Instance<'a>> {
        self.debug_info.innermost_at(self.consulted(address))
    }

    /// Every address at which either answer may change, in no order. GNU's wrong file adds none: it ends
    /// where the right one changes.
    pub fn boundaries(&self) -> Vec<u64> {
        let mut boundaries = self.debug_info.boundaries();
        if let Some(distance) = self.retry_distance {
            boundaries.extend(boundaries.clone().into_iter().map(|address| address.wrapping_sub(distance)));
        }
        boundaries
    }

    fn consulted(&self, address: u64) -> u64 {
        let is_unknown =
            || self.debug_info.position(address).is_none() && self.debug_info.innermost_at(address).is_none();
        address.wrapping_add(self.retry_distance.filter(|_| is_unknown()).unwrap_or(0))
    }
}

/// GNU suspects that DWARF's addresses are all off by the distance between the last function that it
/// describes and that function's symbol. If that one is an inlined copy, the distance is not 0.
fn retry_distance(debug_info: &DebugInfo<'_>, image: &Image) -> u64 {
    let is_function =
        |symbol: &&symbols::Symbol<'_>| symbol.kind == Kind::Function && symbol.binding != Binding::Local;
    let addresses: FxHashMap<_, _> =
        image.symbols().iter().filter(is_function).map(|symbol| (symbol.name, symbol.address)).collect();
    let distance = |instance: Instance<'_>| {
        Some(instance.entry.wrapping_sub(*addresses.get(instance.function.name.as_bytes())?))
    };
    debug_info.instances().rev().filter(|instance| instance.entry != 0).find_map(distance).unwrap_or(0)
}

impl Policy {
    /// `None` if the image has no DWARF.
    pub(in crate::gprof) fn locator(self, image: &Image) -> Option<Locator<'_>> {
        let debug_info = image.debug_info()?;
        let retry_distance = (self == GnuExact && image.is_pe()).then(|| retry_distance(&debug_info, image));
        let implied_files = (self == GnuExact).then(ImpliedFiles::default);
        Some(Locator { debug_info, implied_files, retry_distance })
    }

    pub(in crate::gprof) fn line_namer<'a>(
        self,
        image: &'a Image,
        locator: &Locator<'a>,
        functions: &[Symbol<'_>],
    ) -> LineNamer<'a> {
        if self == Correct {
            return LineNamer::Correct;
        }
        let text = text_section(image);
        let mut symbols = if image.is_pe() { Vec::new() } else { image.symbols() };
        symbols.retain(|symbol| {
            symbol.names_code() && text.contains(&symbol.address) && symbol.descriptor.is_none()
        });
        symbols.sort_by_key(|symbol| (symbol.address, std::cmp::Reverse(symbol.size)));
        symbols.dedup_by_key(|symbol| symbol.address);
        let step = image.processor().call_alignment().unwrap_or(1) as u64;
        let mut namer = LineNamer::Gnu { text, step, symbols, met: FxHashMap::default() };
        // GNU has looked up the start of every function before it comes to the lines.
        for address in functions.iter().map(Symbol::address) {
            namer.name(address, locator.debug_info.innermost_at(address), None);
        }
        namer
    }
}

/// Names line symbols after their innermost function.
pub enum LineNamer<'a> {
    Correct,
    /// GNU scans `.text` alone, padding included. Where DWARF has no linker's name for a function, it
    /// uses the nearest symbol's at the first address that it looks up, and the source's from then on,
    /// unless that symbol starts the function.
    Gnu {
        text: Range<u64>,
        step: u64,
        symbols: Vec<symbols::Symbol<'a>>,
        met: FxHashMap<(u64, &'a str), &'a [u8]>,
    },
}

pub struct Naming<'a> {
    pub name: Cow<'a, [u8]>,
    /// An address within the same line at which to ask again.
    pub changes_at: Option<u64>,
}

impl<'a> LineNamer<'a> {
    /// Addresses at which the name can change although DWARF marks nothing.
    pub fn boundaries(&self) -> impl Iterator<Item = u64> {
        let symbols = if let Self::Gnu { symbols, .. } = self { &symbols[..] } else { &[] };
        symbols.iter().map(|symbol| symbol.address)
    }

    /// `None` if there is to be no line symbol at `address`.
    pub fn name(
        &mut self,
        address: u64,
        instance: Option<Instance<'a>>,
        host: Option<&Symbol<'a>>,
    ) -> Option<Naming<'a>> {
        let lasting = |name: Cow<'a, [u8]>| Some(Naming { name, changes_at: None });
        let Self::Gnu { text, step, symbols, met } = self else {
            let (host, inlined) = (host?, instance.filter(|instance| instance.is_inlined));
            return lasting(
                inlined.map_or_else(|| host.name.clone(), |inlined| inlined.function.name.as_bytes().into()),
            );
        };
        if !text.contains(&address) {
            return None;
        }
        let nearest = symbols[..symbols.partition_point(|symbol| symbol.address <= address)].last();
        let Some(Instance { function, entry, .. }) = instance else { return lasting(nearest?.name.into()) };
        let (Some(nearest), false) = (nearest, function.is_linker_name) else {
            return lasting(function.name.as_bytes().into());
        };
        if let Some(&name) = met.get(&(entry, &function.name)) {
            return lasting(name.into());
        }
        met.insert(
            (entry, &function.name),
            if nearest.address == entry { nearest.name } else { function.name.as_bytes() },
        );
        Some(Naming { name: nearest.name.into(), changes_at: address.checked_add(*step) })
    }
}
