//! Functions that two profiles call by different names.
//!
//! A closure's name holds its line, which moves. Either of two folded functions can lend its name to
//! both. And a name says more where there was debug information, or where a later arcprof recorded it.
//! Rust has two schemes of symbols, which spell most names differently.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::profile::name::{self, Parts};
use crate::profile::rust_name::{self, RustName};
use crate::profile::{Function, Profile};

/// What a function can be recognised by, within its module.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Clue<'a> {
    /// A build id, and an address in that build.
    Code(&'a [u8], u64),
    Symbol(&'a str),
    Name(Cow<'a, str>),
    /// A closure's name without its place.
    Unplaced(&'a str),
    Alias(&'a str),
    /// Whether the symbol is in Rust's v0 scheme, and what the other scheme has of its name. Within one
    /// scheme this would confuse the instances of a generic function.
    Rust(bool, RustName),
}

/// The names that a clue leads to.
#[derive(Clone, Copy)]
enum Lead<'a> {
    Nowhere,
    To(&'a str),
    Several,
}

impl<'a> Lead<'a> {
    fn also_to(self, name: &'a str) -> Self {
        match self {
            Self::Nowhere => Self::To(name),
            Self::To(known) if known == name => self,
            _ => Self::Several,
        }
    }

    fn only(self) -> Option<&'a str> {
        if let Self::To(name) = self { Some(name) } else { None }
    }
}

/// One profile, and what each of its modules is called in both.
pub struct Side<'a, 'k> {
    pub profile: &'a Profile,
    pub module_keys: &'k [&'a str],
}

impl<'a> Side<'a, '_> {
    pub fn module(&self, function: &Function) -> &'a str {
        self.module_keys[function.module.index()]
    }
}

/// For the base and then the new profile, the name under which each function is compared.
pub fn names<'a>(base: &Side<'a, '_>, new: &Side<'a, '_>) -> [Vec<&'a str>; 2] {
    let own = |side: &Side<'a, '_>| side.profile.functions.iter().map(|function| &*function.name).collect();
    let (mut of_base, mut of_new): (Vec<_>, Vec<_>) = (own(base), own(new));
    // The base goes first, so that rows have today's names where they can.
    adopt(base, &mut of_base, new, &of_new);
    adopt(new, &mut of_new, base, &of_base);
    [of_base, of_new]
}

/// Gives each of our functions that has no namesake among theirs the name of its counterpart.
fn adopt<'a>(ours: &Side<'a, '_>, our_names: &mut [&'a str], theirs: &Side<'a, '_>, their_names: &[&'a str]) {
    let (our_functions, their_functions) = (&ours.profile.functions, &theirs.profile.functions);
    let named = || their_functions.iter().zip(their_names).map(|(it, &name)| (theirs.module(it), it, name));
    let present: FxHashSet<_> = named().map(|(module, _, name)| (module, name)).collect();
    let mut lone: Vec<_> = our_functions.iter().zip(our_names).collect();
    lone.retain(|(function, name)| !present.contains(&(ours.module(function), **name)));

    // Most functions have a namesake, so only the clues of the others are kept.
    let sought = |function| sought(ours.profile, function).map(|clue| (ours.module(function), clue));
    let mut leads: FxHashMap<_, _> =
        lone.iter().flat_map(|&(function, _)| sought(function)).map(|clue| (clue, Lead::Nowhere)).collect();
    for (module, function, name) in named().filter(|(_, function, _)| function.nameless_offset().is_none()) {
        for clue in offered(theirs.profile, function, name) {
            leads.entry((module, clue)).and_modify(|lead| *lead = lead.also_to(name));
        }
    }
    for (function, name) in lone {
        *name = sought(function).find_map(|clue| leads[&clue].only()).unwrap_or(name);
    }
}

/// The clues by which a function looks for its counterpart, surest first.
fn sought<'a>(profile: &'a Profile, function: &'a Function) -> impl Iterator<Item = Clue<'a>> {
    let plainer = [name::undecorated(&function.name).into(), Cow::from(&function.symbol)];
    let other_names = function.aliases.iter().map(Cow::from).chain(plainer).map(Clue::Name);
    let other_names = other_names.chain(in_rust(function, |is_v0| !is_v0));
    identity(profile, function).chain([Clue::Alias(&function.name)]).chain(other_names)
}

/// The clues that lead to a function, which is compared under `name`.
fn offered<'a>(
    profile: &'a Profile,
    function: &'a Function,
    name: &'a str,
) -> impl Iterator<Item = Clue<'a>> {
    let aliases = function.aliases.iter().map(|alias| Clue::Alias(alias));
    let names = aliases.chain([Clue::Name(name.into())]).chain(in_rust(function, |is_v0| is_v0));
    identity(profile, function).chain(names)
}

/// The clues that are the same on both sides, surest first.
fn identity<'a>(profile: &'a Profile, function: &'a Function) -> impl Iterator<Item = Clue<'a>> {
    let build = Some(&*profile[function.module].build_id).filter(|build| !build.is_empty());
    let code = build.zip(function.address).map(|(build, address)| Clue::Code(build, address.0));
    // Earlier profiles have clang's `.__uniq.N` and `.__part.N` in their symbols.
    let symbol = function.symbol.split(".__").next().unwrap_or_default();
    // An inlined function can have only `step` for a symbol, and every OpenMP region `.omp_outlined.`.
    let is_distinctive = (function.address.is_some() || symbol.starts_with('_')) && !symbol.starts_with('.');
    let parts = Parts::of(&function.name);
    let unplaced = parts.is_closure().then(|| &function.name[..function.name.len() - parts.suffix.len()]);
    [code, is_distinctive.then_some(Clue::Symbol(symbol)), unplaced.map(Clue::Unplaced)].into_iter().flatten()
}

/// The clues of a Rust function for the scheme that `scheme` picks, surest first.
fn in_rust<'a>(function: &Function, scheme: fn(bool) -> bool) -> impl Iterator<Item = Clue<'a>> {
    let is_v0 = function.symbol.starts_with("_R");
    let names = (is_v0 || rust_name::is_old_symbol(&function.symbol)).then(|| {
        let numbered = RustName::of(&function.name);
        let instance = RustName { path: function.name.replace("::<", "<"), ..numbered.clone() };
        [instance, numbered.clone(), RustName { path: name::undecorated(&numbered.path), ..numbered }]
    });
    names.into_iter().flatten().map(move |name| Clue::Rust(scheme(is_v0), name))
}
