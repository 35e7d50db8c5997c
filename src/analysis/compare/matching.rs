//! Which function of one build is which of another.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::counterparts::{self, Side};
use super::numbering;
use crate::profile::{Function, Module, Profile};

/// Stands for all the nameless code of a module that was rebuilt, whose offsets no longer agree.
const NAMELESS: &str = "[code without symbols]";

pub struct Matching {
    /// The name and the module of each row.
    pub rows: Vec<(String, String)>,
    /// For the base and then the new profile, the row of each function.
    pub row_of: [Vec<usize>; 2],
    /// For each profile, whether it counts calls in the module of each row.
    pub instrumented: [Vec<bool>; 2],
}

impl Matching {
    pub fn of(base: &Profile, new: &Profile) -> Self {
        let renamed = renamed_executables(base, new);
        let keys = [module_keys(base, &renamed), module_keys(new, &BTreeMap::new())];
        let mut labels = FxHashMap::default();
        for (profile, keys) in [base, new].into_iter().zip(&keys) {
            labels.extend(keys.iter().copied().zip(profile.modules.iter().map(Module::name)));
        }

        let side = |profile, module_keys| Side { profile, module_keys };
        let sides = [&side(base, &keys[0]), &side(new, &keys[1])];
        let mut names = counterparts::names(sides[0], sides[1]);
        let gone = numbering::realign(sides, &mut names);

        let mut rows = Vec::new();
        let mut known = FxHashMap::default();
        let row_of = [(base, new, 0), (new, base, 1)].map(|(profile, other, side)| {
            let builds: FxHashSet<_> = other.modules.iter().map(|module| &module.build_id).collect();
            let row = |(index, (function, &name))| {
                let (name, module) =
                    (comparable_name(profile, function, name, &builds), keys[side][function.module.index()]);
                *known.entry((name, module, side == 0 && gone.contains(&index))).or_insert_with(|| {
                    rows.push((name, module));
                    rows.len() - 1
                })
            };
            profile.functions.iter().zip(&names[side]).enumerate().map(row).collect()
        });

        let instrumented = [(base, &keys[0]), (new, &keys[1])].map(|(profile, keys)| {
            let modules = keys.iter().zip(&profile.modules);
            let counted: FxHashSet<_> =
                modules.filter(|(_, module)| module.counts_calls()).map(|(key, _)| key).collect();
            rows.iter().map(|(_, module)| counted.contains(module)).collect()
        });
        let label = |(name, module): (&str, &str)| {
            let name =
                if name.starts_with("+0x") { [labels[module], name].concat() } else { name.to_owned() };
            (name, labels[module].to_owned())
        };
        Self { rows: rows.into_iter().map(label).collect(), row_of, instrumented }
    }
}

/// A nameless function goes by its offset alone, and only if the other side has the same build.
fn comparable_name<'a>(
    profile: &Profile,
    function: &'a Function,
    name: &'a str,
    other_builds: &FxHashSet<&Vec<u8>>,
) -> &'a str {
    let module = &profile[function.module];
    match function.nameless_offset().filter(|_| name == function.name) {
        None => name,
        Some(offset) if !module.build_id.is_empty() && other_builds.contains(&module.build_id) => offset,
        Some(_) => NAMELESS,
    }
}

/// What each module is called in both profiles: a library loses its version, as in `libz.so.1.3`.
fn module_keys<'a>(profile: &'a Profile, renamed: &BTreeMap<&str, &'a str>) -> Vec<&'a str> {
    let key = |module: &'a Module| {
        let name = module.name();
        let unversioned = name.find(".so.").map_or(name, |at| &name[..at + ".so".len()]);
        renamed.get(name).copied().unwrap_or(unversioned)
    };
    profile.modules.iter().map(key).collect()
}

/// The new name of each executable that only the base has. Where several are left on a side, those
/// that took most time are paired.
fn renamed_executables<'a>(base: &'a Profile, new: &'a Profile) -> BTreeMap<&'a str, &'a str> {
    let (before, after) = (executables(base), executables(new));
    let unmatched = |ours: &[&'a str], theirs: &[&'a str]| {
        let theirs: BTreeSet<_> = theirs.iter().collect();
        ours.iter().copied().filter(|name| !theirs.contains(name)).collect::<Vec<_>>()
    };
    unmatched(&before, &after).into_iter().zip(unmatched(&after, &before)).collect()
}

/// The names of the executables, by the time of their processes, most first.
fn executables(profile: &Profile) -> Vec<&str> {
    let mut seconds: BTreeMap<&str, f64> = BTreeMap::new();
    for (module, time) in profile.modules.iter().zip(profile.seconds_by_executable()) {
        if module.is_executable || time > 0.0 {
            *seconds.entry(module.name()).or_default() += time;
        }
    }
    let mut ranked = Vec::from_iter(seconds);
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().map(|(name, _)| name).collect()
}
