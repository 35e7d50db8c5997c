//! Finding the functions that a user names.

use rustc_hash::FxHashSet;
use wildmatch::WildMatch;

use crate::error::{Error, Result};
use crate::profile::name::{self, Parts, scope_starts};
use crate::profile::rust_name::RustName;
use crate::profile::{FileId, Function, FunctionId, Profile};

const SUGGESTIONS: usize = 5;
/// The likeness, from 0 to 1, below which a name is not suggested.
const NEAR: f64 = 0.6;
/// Likeness takes time that grows with both lengths, and nobody mistypes a name this long.
const LONGEST_COMPARED: usize = 200;

/// The functions that `pattern` names, by the strictest reading that finds any: a whole name or
/// symbol; a name without its parameters; the same without its outer scopes; wildcards.
/// `PLACE:` before it narrows the search to a module or a source file.
pub fn find_functions(profile: &Profile, pattern: &str) -> Result<Vec<FunctionId>> {
    let pattern = pattern.trim();
    let candidates = ids_where(&presence(profile), |presence| presence != Presence::Absent);
    let mut found = best_matches(profile, &candidates, pattern);
    let qualified = split_place(pattern);
    if let (true, Some((place, name))) = (found.is_empty(), qualified) {
        let place = Place::new(place);
        let there: Vec<_> = candidates.iter().copied().filter(|&id| place.holds(profile, id)).collect();
        found = best_matches(profile, &there, name);
    }
    if found.is_empty() {
        return Err(miss(profile, &candidates, pattern, qualified.map_or(pattern, |(_, name)| name)));
    }
    Ok(found)
}

/// What the source has for these functions, sorted: each with its OpenMP regions, and for the `main`
/// that rustc makes up, the program's own.
pub fn as_in_source(profile: &Profile, functions: &[FunctionId]) -> Vec<FunctionId> {
    let candidates = ids_where(&presence(profile), |presence| presence != Presence::Absent);
    let is_rust_main = |name: &str| name.strip_suffix("::main").is_some_and(|scope| !scope.contains(':'));
    let mut found = Vec::new();
    for &id in functions {
        let is_stub = profile[id].name == "main" && profile[id].start.is_none();
        let same_module =
            candidates.iter().copied().filter(|&other| profile[other].module == profile[id].module);
        let own: Vec<_> = if is_stub {
            same_module.filter(|&other| is_rust_main(&profile[other].name)).collect()
        } else {
            Vec::new()
        };
        found.extend(if own.is_empty() { vec![id] } else { own });
    }
    let hosts: FxHashSet<_> = found.iter().map(|&id| (profile[id].module, &*profile[id].name)).collect();
    found.extend(candidates.into_iter().filter(|&id| {
        name::host_of_region(&profile[id].name)
            .is_some_and(|host| hosts.contains(&(profile[id].module, host)))
    }));
    found.sort_unstable();
    found.dedup();
    found
}

/// The rows of the one source file that `name` names; none if there is no such file. Each build that
/// read the file can have a row of its own.
pub fn find_source_file(profile: &Profile, name: &str) -> Result<Vec<FileId>> {
    let place = Place::new(name.trim().trim_start_matches("../"));
    let found: Vec<FileId> =
        (0..profile.files.len()).map(FileId::new).filter(|&id| place.matches(&profile[id].path)).collect();
    let paths =
        std::collections::BTreeSet::from_iter(found.iter().map(|&id| profile[id].path.replace('\n', r"\n")));
    if paths.len() > 1 {
        let some = Vec::from_iter(paths.into_iter().take(SUGGESTIONS)).join("\n  ");
        return Err(Error::new(format!(
            "several source files match '{name}'; give more of the path of one, such as:\n  {some}"
        )));
    }
    Ok(found)
}

/// Whether none of the functions has a frame or a call until inlined code is expanded.
pub fn only_inlined(profile: &Profile, functions: &[FunctionId]) -> bool {
    let presence = presence(profile);
    functions.iter().all(|id| presence[id.index()] == Presence::Inlined)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Presence {
    Absent,
    Inlined,
    Whole,
}

fn presence(profile: &Profile) -> Vec<Presence> {
    let mut presence = vec![Presence::Absent; profile.functions.len()];
    let mut note = |id: FunctionId, seen| presence[id.index()] = presence[id.index()].max(seen);
    let frames = profile.stacks.iter().map(|stack| stack.location);
    let used = frames.chain(profile.calls.iter().filter_map(|call| call.site));
    let mut is_seen = vec![false; profile.locations.len()];
    for location in used.filter(|location| !std::mem::replace(&mut is_seen[location.index()], true)) {
        note(profile[location].function, Presence::Whole);
        profile[location].inlined.iter().for_each(|frame| note(frame.function, Presence::Inlined));
    }
    profile.calls.iter().for_each(|call| note(call.callee, Presence::Whole));
    presence
}

fn ids_where(presence: &[Presence], wanted: impl Fn(Presence) -> bool) -> Vec<FunctionId> {
    (0..presence.len()).filter(|&at| wanted(presence[at])).map(FunctionId::new).collect()
}

fn best_matches(profile: &Profile, candidates: &[FunctionId], pattern: &str) -> Vec<FunctionId> {
    let typed = without_spaces(pattern);
    let scoped = format!("::{typed}");
    let wildcards = [WildMatch::new(&typed), WildMatch::new(&format!("*{scoped}"))];
    let readings: [&dyn Fn(&Function) -> bool; 4] = [
        &|function| {
            function.name == pattern
                || function.symbol == pattern
                || function.aliases.iter().any(|alias| alias == pattern)
        },
        &|function| spellings(function).contains(&typed),
        &|function| spellings(function).iter().any(|name| name.ends_with(&scoped)),
        &|function| spellings(function).iter().any(|name| wildcards.iter().any(|glob| glob.matches(name))),
    ];
    let matches = |reading: &dyn Fn(&Function) -> bool| -> Vec<FunctionId> {
        candidates.iter().copied().filter(|&id| reading(&profile[id])).collect()
    };
    readings.into_iter().map(matches).find(|found| !found.is_empty()).unwrap_or_default()
}

/// The ways in which someone might write a function's name.
fn spellings(function: &Function) -> Vec<String> {
    let of_name = |name: &String| {
        let parts = Parts::of(name);
        let signature = [parts.path, parts.parameters].concat();
        let (plain, whole) = (name::undecorated(name), parts.without_return_type());
        // Either of Rust's schemes can be typed: `sum<u8>` for `sum::<u8>`, `Parser::run` for `<Parser>::run`.
        let (instance, method) = (parts.path.replace("::<", "<"), RustName::of(name).path);
        [name, &plain, &whole, &signature, parts.path, &parts.stem(), &parts.bare(), &instance, &method]
            .map(without_spaces)
    };
    std::iter::once(&function.name).chain(&function.aliases).flat_map(of_name).collect()
}

fn without_spaces(text: &str) -> String {
    text.replace(' ', "")
}

/// Splits at the first colon, unless it is half of a `::`.
fn split_place(pattern: &str) -> Option<(&str, &str)> {
    pattern.split_once(':').filter(|(place, name)| !place.is_empty() && !name.starts_with(':'))
}

/// The name of a module or a source file, with as many of its folders as the user cares to give.
struct Place([WildMatch; 2]);

impl Place {
    fn new(place: &str) -> Self {
        let place = place.trim_start_matches("./");
        Self([WildMatch::new(place), WildMatch::new(&format!("*/{place}"))])
    }

    fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(path))
    }

    fn holds(&self, profile: &Profile, id: FunctionId) -> bool {
        self.matches(&profile[profile[id].module].path)
            || profile[id].start.is_some_and(|start| self.matches(&profile[start.file].path))
    }
}

fn miss(profile: &Profile, candidates: &[FunctionId], pattern: &str, name: &str) -> Error {
    let typed = Parts::of(name).bare().replace(".*", "").replace(['*', '?', '^', '$'], "").to_lowercase();
    let mut near: Vec<(f64, String)> = (candidates.iter().map(|&id| Parts::of(&profile[id].name).bare()))
        .map(|bare| (likeness(&typed, &bare.to_lowercase()), bare))
        .filter(|&(likeness, _)| likeness >= NEAR)
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    near.dedup();
    let names: Vec<String> =
        near.iter().take(SUGGESTIONS).map(|(_, name)| name.replace('\n', r"\n")).collect();
    let remedy = if names.is_empty() {
        "`arcprof report --all` lists those that were sampled or counted, and * and ? are wildcards"
            .to_owned()
    } else {
        format!("did you mean one of these?\n  {}", names.join("\n  "))
    };
    Error::new(format!("no function in the profile matches '{pattern}'; {remedy}"))
}

fn likeness(typed: &str, name: &str) -> f64 {
    if typed.is_empty() || typed.len().max(name.len()) > LONGEST_COMPARED {
        return 0.0;
    }
    let last_scope = &name[scope_starts(name).last().copied().unwrap_or(0)..];
    let spelt = strsim::normalized_damerau_levenshtein(typed, name)
        .max(strsim::normalized_damerau_levenshtein(typed, last_scope));
    let part = NEAR + (1.0 - NEAR) * typed.len() as f64 / name.len() as f64;
    if name.contains(typed) { spelt.max(part) } else { spelt }
}
