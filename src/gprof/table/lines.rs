//! A symbol for each stretch of code that comes from one line of source.

use super::{Role, Symbol, Table};
use crate::gprof::quirks::{Locator, Policy};
use crate::symbols::Image;

pub fn add<'a>(table: &mut Table<'a>, image: &'a Image, locator: Option<&Locator<'a>>, policy: Policy) {
    let mut lines = locator.map(|locator| find(table, image, locator, policy)).unwrap_or_default();
    lines.append(&mut table.symbols);
    table.symbols = lines;
    policy.arrange_lines(&mut table.symbols, image);
}

fn find<'a>(
    table: &mut Table<'a>,
    image: &'a Image,
    locator: &Locator<'a>,
    policy: Policy,
) -> Vec<Symbol<'a>> {
    let mut boundaries = locator.boundaries();
    let mut namer = policy.line_namer(image, locator, &table.symbols);
    boundaries.extend(table.symbols.iter().map(Symbol::address).chain(namer.boundaries()));
    boundaries.sort();
    boundaries.dedup();

    let mut lines: Vec<Symbol<'a>> = Vec::new();
    let mut boundaries = boundaries.into_iter().peekable();
    let mut extra = None;
    while let Some(address) = extra.take().or_else(|| boundaries.next()) {
        let before = &table.symbols[..table.symbols.partition_point(|symbol| symbol.address() <= address)];
        let host = before.last().filter(|symbol| address < symbol.addresses.end);
        let Some(position) = locator.position(address) else { continue };
        let Some(naming) = namer.name(address, locator.instance(address), host) else { continue };
        extra = naming.changes_at.filter(|next| boundaries.peek().is_none_or(|later| next < later));

        let source = table.files.source(position);
        let previous = lines.last().filter(|previous| {
            previous.name == naming.name && previous.source.is_some_and(|theirs| theirs.file == source.file)
        });
        if previous.is_some_and(|previous| previous.source == Some(source)) {
            continue;
        }
        let is_static = previous.or(host).is_some_and(|symbol| symbol.is_static);
        let addresses = address..host.map_or(address, |host| host.addresses.end);
        lines.push(Symbol {
            is_static,
            source: Some(source),
            ..Symbol::new(naming.name, addresses, Role::Line)
        });
    }
    lines
}
