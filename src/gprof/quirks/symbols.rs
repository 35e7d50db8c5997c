//! The quirks in GNU gprof's choice of symbols.

use std::ops::Range;

use super::Policy::{self, Correct, GnuExact};
use crate::gprof::table::{Role, Symbol, Table, one_per_address, stretch};
use crate::symbols::{self, Binding, Image, Kind};

impl Policy {
    /// The candidates that an entry of the symbol table gives. GNU drops indirect functions and
    /// every static function with an unusual name, so that their time goes to a neighbour.
    pub(in crate::gprof) fn symbols_for<'a>(
        self,
        raw: &symbols::Symbol<'a>,
        image: &Image,
    ) -> impl Iterator<Item = Symbol<'a>> + use<'a> {
        let mut symbol = Symbol::from_raw(raw);
        let is_weak = raw.binding == Binding::Weak && raw.kind != Kind::Data;
        // A weak function's descriptor is listed as well as its code.
        let descriptor = raw.descriptor.filter(|_| is_weak && self == GnuExact);
        let descriptor = descriptor.map(|address| Symbol { addresses: address..address, ..symbol.clone() });
        // GNU does not see that a static symbol of a PE file is a function, and passes its calls back.
        if self == GnuExact && symbol.is_static && image.is_pe() {
            symbol.role = Role::Label;
        }
        if raw.descriptor.is_some() {
            symbol.name = [b".", raw.name].concat().into();
        }
        let is_taken = match (self, raw.binding) {
            (Correct, _) => is_weak || raw.names_code(),
            (GnuExact, Binding::Unique) => false,
            _ if raw.kind == Kind::Indirect => false,
            (GnuExact, Binding::Local) => raw.in_code && is_usual_name(&symbol.name, image),
            (GnuExact, _) => is_weak || raw.in_code && raw.binding == Binding::Global,
        };
        descriptor.into_iter().chain(is_taken.then_some(symbol))
    }

    /// One symbol for each address, with its extent. GNU ignores sizes, so a symbol gets the stubs and
    /// gaps that follow it, and a label the rest of its function.
    pub(in crate::gprof) fn arrange<'a>(
        self,
        mut symbols: Vec<Symbol<'a>>,
        unwanted: Vec<u64>,
        image: &'a Image,
    ) -> Vec<Symbol<'a>> {
        if self == Correct {
            return Table::measure(symbols, unwanted, image);
        }
        arrange_as_gnu(&mut symbols, text_section(image).end);
        symbols
    }

    /// The same for the symbols of `-S`, of which GNU drops the weak ones and gives the last no extent.
    pub(in crate::gprof) fn arrange_listed<'a>(
        self,
        mut symbols: Vec<Symbol<'a>>,
        image: &Image,
    ) -> Vec<Symbol<'a>> {
        symbols.retain(|symbol| {
            symbol.is_function() || self == Correct && image.code_section_at(symbol.address()).is_some()
        });
        if self == GnuExact {
            arrange_as_gnu(&mut symbols, 0);
            return symbols;
        }
        one_per_address(&mut symbols, |symbol| {
            (!symbol.is_function(), symbol.is_static, symbol.underscores())
        });
        let last_section = symbols.last().and_then(|last| image.code_section_at(last.address()));
        stretch(&mut symbols, last_section.map_or(u64::MAX, |section| section.addresses.end));
        for symbol in &mut symbols {
            let section_end =
                image.code_section_at(symbol.address()).map_or(u64::MAX, |section| section.addresses.end);
            (symbol.role, symbol.addresses.end) = (Role::Function, symbol.addresses.end.min(section_end));
        }
        symbols
    }

    /// The same once line symbols have been added. With GNU a line can displace a static function,
    /// and the last symbol is lost if it lies beyond `.text`.
    pub(in crate::gprof) fn arrange_lines(self, symbols: &mut Vec<Symbol<'_>>, image: &Image) {
        if self == GnuExact {
            let end = text_section(image).end;
            arrange_as_gnu(symbols, end);
            symbols.pop_if(|last| last.address() >= end);
            return;
        }
        one_per_address(symbols, |symbol| symbol.role == Role::Line);
        for next in 1..symbols.len() {
            symbols[next - 1].addresses.end = symbols[next - 1].addresses.end.min(symbols[next].address());
        }
    }
}

pub(super) fn text_section(image: &Image) -> Range<u64> {
    let text = image.code_sections().iter().find(|section| section.name == ".text");
    text.map_or(0..0, |section| section.addresses.clone())
}

fn arrange_as_gnu(symbols: &mut Vec<Symbol<'_>>, end: u64) {
    one_per_address(symbols, |symbol| (symbol.is_static, !symbol.is_function(), symbol.underscores()));
    stretch(symbols, end);
}

/// GNU's test of a static symbol's name: the target's leading underscore, no `$`, and no suffixes but
/// `.N`, `.clone.N` and `.constprop.N`. After such a suffix it runs on into the next string of the table.
fn is_usual_name(name: &[u8], image: &Image) -> bool {
    if name.is_empty() || name.starts_with(b"__gnu_compiled") || name.starts_with(b"___gnu_compiled") {
        return false;
    }
    if image.prefixes_names() && !name.starts_with(b"_") {
        return false;
    }
    let offset = name.as_ptr_range().end.addr().wrapping_sub(image.bytes().as_ptr().addr());
    let following = image.bytes().get(offset..).and_then(|rest| rest.strip_prefix(b"\0")).unwrap_or_default();
    // Real runs are a few strings long; the limit keeps a table of nothing but such names linear.
    for string in std::iter::once(name).chain(following.split(|&byte| byte == 0)).take(100) {
        let mut pieces = string.split(|&byte| byte == b'.').skip(1).peekable();
        if string.contains(&b'$') || pieces.peek().is_none() {
            return !string.contains(&b'$');
        }
        while let Some(piece) = pieces.next() {
            let number =
                if matches!(piece, b"clone" | b"constprop") { pieces.next().unwrap_or(piece) } else { piece };
            if !number.iter().all(u8::is_ascii_digit) || number.is_empty() && pieces.peek().is_some() {
                return false;
            }
        }
    }
    true
}
