//! Functions that a compiler tells apart by numbers, which change when a neighbour comes or goes:
//! gfortran's `relax.1`, OpenMP's `main._omp_fn.2`, lambdas and closures.
//!
//! Those whose names differ only in such numbers are a family. A profile holds only the members that
//! ran, and their lines move too, so two builds' members are lined up in the order of the source, in
//! the way that leaves most time in common.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::counterparts::Side;
use crate::analysis::stats::Trials;
use crate::profile::Profile;
use crate::profile::name::Parts;

/// What comes just before a compiler's number.
const MARKS: [&str; 6] = [".", "#", "$_", "'lambda", ".func", ".gowrap"];
/// Lining up takes the square of a family's size, so larger ones keep their names.
const MAX_FAMILY: usize = 256;

struct Member<'a> {
    name: &'a str,
    line: u32,
    numbers: Vec<u64>,
    /// Total time per trial.
    seconds: f64,
    /// By `FunctionId::index`: each build in a profile has its own.
    functions: Vec<usize>,
}

/// The members on each side, by module and by name without numbers.
type Families<'a> = FxHashMap<(&'a str, String), [BTreeMap<&'a str, Member<'a>>; 2]>;

/// Gives renumbered functions of the base the `names` that they have now. Returns those that have
/// gone, whose names may have passed to others.
pub fn realign<'a>(sides: [&Side<'a, '_>; 2], names: &mut [Vec<&'a str>; 2]) -> FxHashSet<usize> {
    let mut gone = FxHashSet::default();
    for [base, new] in families(sides).into_values() {
        let [base, new] = [base, new].map(|members| {
            let mut members = Vec::from_iter(members.into_values());
            members.sort_by(|a, b| (a.line, &a.numbers).cmp(&(b.line, &b.numbers)));
            members
        });
        let is_unchanged = base.iter().map(|it| &it.numbers).eq(new.iter().map(|it| &it.numbers));
        if is_unchanged || [&base, &new].iter().any(|members| !(1..=MAX_FAMILY).contains(&members.len())) {
            continue;
        }
        for member in &new {
            member.functions.iter().for_each(|&function| names[1][function] = member.name);
        }
        for (member, partner) in base.iter().zip(line_up(&base, &new)) {
            let name = partner.map_or(member.name, |at| new[at].name);
            member.functions.iter().for_each(|&function| names[0][function] = name);
            gone.extend(member.functions.iter().filter(|_| partner.is_none()));
        }
    }
    gone
}

fn families<'a>(sides: [&Side<'a, '_>; 2]) -> Families<'a> {
    let mut families = Families::default();
    for (at, side) in sides.into_iter().enumerate() {
        let their_builds: FxHashSet<_> =
            sides[1 - at].profile.modules.iter().map(|it| &it.build_id).collect();
        let mut seconds = None;
        for (index, function) in side.profile.functions.iter().enumerate() {
            let build = &side.profile[function.module].build_id;
            let is_rebuilt = build.is_empty() || !their_builds.contains(build);
            let (stem, numbers) = unnumbered(&function.name);
            if !is_rebuilt || numbers.is_empty() || function.nameless_offset().is_some() {
                continue;
            }
            let family = families.entry((side.module(function), stem)).or_default();
            let (name, line) = (&*function.name, function.start.map_or(0, |start| start.line));
            let member = Member { name, line, numbers, seconds: 0.0, functions: Vec::new() };
            let member = family[at].entry(name).or_insert(member);
            member.seconds += seconds.get_or_insert_with(|| total_seconds(side.profile))[index];
            member.functions.push(index);
        }
    }
    families
}

fn total_seconds(profile: &Profile) -> Vec<f64> {
    let trials = Trials::of(profile);
    let sums = trials.inclusive(profile.functions.len(), |stack| Some(profile.function_of(stack).index()));
    sums.iter().map(|sums| sums.all.seconds / trials.count().max(1) as f64).collect()
}

/// A name without the compiler's numbers or a closure's place, and those numbers.
fn unnumbered(name: &str) -> (String, Vec<u64>) {
    let place = if name.ends_with(']') { Parts::of(name).suffix } else { "" };
    let mut rest = &name[..name.len() - place.len()];
    let (mut stem, mut numbers) = (String::new(), Vec::new());
    while let Some(start) = rest.find(|letter: char| letter.is_ascii_digit()) {
        let (before, from_digits) = rest.split_at(start);
        rest = from_digits.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let digits = &from_digits[..from_digits.len() - rest.len()];
        match digits.parse().ok().filter(|_| MARKS.iter().any(|mark| before.ends_with(mark))) {
            Some(number) => {
                stem += before.trim_end_matches('.');
                numbers.push(number);
            }
            None => stem.extend([before, digits]),
        }
    }
    stem += rest.trim_end_matches('.');
    // clang numbers every region of a function but the first.
    if numbers.is_empty() && stem.contains(".omp_outlined") {
        numbers.push(0);
    }
    (stem, numbers)
}

/// For each member of the base, its partner among the new ones.
fn line_up(base: &[Member], new: &[Member]) -> Vec<Option<usize>> {
    /// Decides between members that have no time.
    const HAIR: f64 = 1e-9;
    let worth = |ours: &Member, theirs: &Member| {
        ours.seconds.min(theirs.seconds) + if ours.numbers == theirs.numbers { 1.5 * HAIR } else { HAIR }
    };
    // The most that the members from these on can have in common.
    let mut best = vec![vec![0.0_f64; new.len() + 1]; base.len() + 1];
    for (i, ours) in base.iter().enumerate().rev() {
        for (j, theirs) in new.iter().enumerate().rev() {
            best[i][j] = (best[i + 1][j + 1] + worth(ours, theirs)).max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let mut partners = vec![None; base.len()];
    let (mut i, mut j) = (0, 0);
    while i < base.len() && j < new.len() {
        if best[i][j] == best[i + 1][j + 1] + worth(&base[i], &new[j]) {
            partners[i] = Some(j);
            (i, j) = (i + 1, j + 1);
        } else if best[i][j] == best[i + 1][j] {
            i += 1;
        } else {
            j += 1;
        }
    }
    partners
}
