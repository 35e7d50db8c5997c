//! The name that a function is shown under: its symbol, demangled, with what only DWARF knows.

use std::borrow::Cow;

use super::dwarf::{DebugInfo, Declaration, Position, Scope};
use super::{clones, demangle, names};
use crate::profile::name::{self, Parts};
use crate::profile::rust_name;

/// Functions that are local to functions are named only so many deep.
const MAX_HOSTS: usize = 8;
const OLD_RUST_CLOSURE: &str = "{{closure}}";

/// For a function that has a symbol.
pub fn of_symbol(symbol: &str, declaration: Option<&Declaration>) -> String {
    let name = demangle::readable(symbol);
    match declaration {
        Some(declaration)
            if rust_name::is_old_symbol(symbol) && clones::split(&declaration.name).base == symbol =>
        {
            rust_instance(name, &declaration.source_name)
        }
        _ => name,
    }
}

/// Rust's older symbols leave the arguments of a generic function, and the number of a closure, to a
/// hash. DWARF has both, as in `sum<u8>` and `{closure#1}<u8>`.
fn rust_instance(mut name: String, source_name: &str) -> String {
    let (own_name, arguments) = source_name.split_at(source_name.find('<').unwrap_or(source_name.len()));
    if let (Some(host), Some((_, number))) = (name.strip_suffix(OLD_RUST_CLOSURE), own_name.rsplit_once('#'))
    {
        name = format!("{host}{{closure#{number}");
    }
    // `drop_in_place<T>` has its argument in the symbol.
    if name.ends_with('>') { name } else { name + arguments }
}

/// For a function that exists only inlined.
pub fn of_declaration(declaration: &Declaration, debug_info: &DebugInfo<'_>) -> String {
    let (mut function, mut parts) = (declaration, Vec::<Cow<str>>::new());
    for _ in 0..MAX_HOSTS {
        if function.is_linker_name {
            parts.push(of_symbol(clones::split(&function.name).base, Some(function)).into());
            break;
        }
        parts.push(function.source_name.as_ref().into());
        let mut host = None;
        for scope in debug_info.scopes(function) {
            match scope {
                Scope::Named(name) => parts.push(name),
                Scope::Lambda(rank) => parts.push(format!("{{lambda#{rank}}}").into()),
                Scope::Function(outer) => host = Some(outer),
            }
        }
        let Some(host) = host else { break };
        function = host;
    }
    // The scope of a name has no return type.
    if let [_, .., outermost] = &mut parts[..] {
        *outermost = Parts::of(outermost).without_return_type().into();
    }
    parts.reverse();
    parts.join("::")
}

/// A closure has no name of its own, so its place is added: `load()::{lambda()#1}::operator()() [q.cpp:4]`.
pub fn with_place(name: String, start: Option<Position<'_>>) -> String {
    let place = start
        .filter(|_| Parts::of(&name).is_closure())
        .and_then(|start| Some(name::place_suffix(&start.file.file_name()?.to_string_lossy(), start.line)));
    names::text((name + &place.unwrap_or_default()).as_bytes()).into_owned()
}

/// The names of the other functions among `symbols`, which share their code with the one called `name`.
/// A function's further symbols, such as `__libc_malloc` for `malloc`, are left out.
pub fn aliases<'a>(name: &str, symbols: impl Iterator<Item = &'a str>) -> Vec<String> {
    let is_internal_form = |of: &str, other: &str| {
        other.starts_with('_') && !other.contains(['(', ':']) && other.contains(of.trim_start_matches('_'))
    };
    let mut names: Vec<_> = symbols
        .take(name::MAX_ALIASES)
        .map(|symbol| demangle::readable(clones::split(symbol).base))
        .collect();
    names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    let mut kept = vec![name.to_owned()];
    for other in names {
        if !kept.iter().any(|known| {
            *known == other || is_internal_form(known, &other) || is_internal_form(&other, known)
        }) {
            kept.push(other);
        }
    }
    kept.split_off(1)
}
