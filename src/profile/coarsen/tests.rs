use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;

use super::*;
use crate::profile::Profile;
use crate::profile::sketch::Sketch;

/// `count` samples of a search that `pick`s a function at each of `depth` levels, from a random number.
fn search(count: usize, depth: usize, pick: impl Fn(u64) -> String) -> Profile {
    let mut state = 1_u64;
    let mut random = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        state >> 33
    };
    let sample = |sketch: Sketch, number: usize| {
        let entry = if number.is_multiple_of(4) { "light" } else { "heavy" };
        let middle: Vec<String> = (0..depth).map(|_| pick(random())).collect();
        sketch.time(&format!("main;{entry};{};leaf{}", middle.join(";"), number % 3), 1.0)
    };
    (0..count).fold(Sketch::recording(), sample).finish()
}

/// By name: self times, total times, and the totals of arcs.
fn figures(profile: &Profile) -> [BTreeMap<String, f64>; 3] {
    let mut tables = [const { BTreeMap::new() }; 3];
    for sample in &profile.samples {
        let names: Vec<_> =
            profile.frames(sample.stack).map(|at| profile[profile[at].function].name.clone()).collect();
        let arcs = names.windows(2).map(|pair| pair.join(" from ")).collect();
        let sets: [BTreeSet<String>; 3] = [[names[0].clone()].into(), names.into_iter().collect(), arcs];
        for (table, set) in tables.iter_mut().zip(sets) {
            set.into_iter().for_each(|name| *table.entry(name).or_default() += sample.seconds);
        }
    }
    tables
}

fn shrunk(profile: &Profile, room: usize) -> (Profile, Coarsener) {
    let (mut profile, mut coarsener) = (profile.clone(), Coarsener::default());
    coarsener.shrink_profile(&mut profile, room);
    assert_eq!(profile.validate(), Ok(()));
    (profile, coarsener)
}

#[test]
fn folding_a_recursive_search_changes_no_figure() {
    let before = search(300, 60, |random| format!("go;turn{}", random % 2));
    let (after, coarsener) = shrunk(&before, 2000);
    assert!(before.rows() > 30_000 && after.rows() <= 2000, "{} to {}", before.rows(), after.rows());
    assert_eq!((coarsener.loss, figures(&after)), (Loss::RecursionDepth, figures(&before)));
}

#[test]
fn pairing_keeps_self_times_invents_no_call_and_knows_its_error() {
    let before = search(2000, 12, |random| format!("rule{}", random % 40));
    let (after, coarsener) = shrunk(&before, 6000);
    assert!(after.rows() <= 6000 && coarsener.loss == Loss::RareCallers, "{}", after.rows());
    let ([own, total, arcs], [new_own, new_total, new_arcs]) = (figures(&before), figures(&after));
    assert_eq!(new_own, own);
    assert!(new_arcs.keys().all(|arc| arcs.contains_key(arc)));
    let points =
        total.iter().map(|(name, seconds)| (new_total[name] - seconds).abs() / 20.0).fold(0.0, f64::max);
    // Keeping callers at random would be off by about 5 points.
    assert!(points < 1.5 && (points - coarsener.worst_error()).abs() < 1e-9, "{points}");
}

#[test]
fn stacks_that_can_be_neither_folded_nor_paired_are_cut_rarest_first() {
    let add = |sketch: Sketch, number: u32| {
        let frames: Vec<_> = (0..10).map(|level| format!("f{number}_{level}")).collect();
        sketch.time(&frames.join(";"), f64::from(number))
    };
    let before = (1..=100).fold(Sketch::recording(), add).finish();
    let (after, coarsener) = shrunk(&before, 300);
    assert_eq!((coarsener.loss, &figures(&after)[0]), (Loss::WholeStacks, &figures(&before)[0]));
    for sample in &after.samples {
        let expected = if sample.seconds > 70.0 { (false, 10) } else { (true, 1) };
        assert_eq!((sample.cut, after.frames(sample.stack).count()), expected);
    }
}

proptest! {
    #![proptest_config(crate::profile::arbitrary::seeded(256))]

    #[test]
    fn a_folded_stack_has_the_same_ends_and_calls(frames in prop::collection::vec(0..5_u8, 1..200)) {
        let calls = |frames: &[u8]| frames.windows(2).map(<[u8]>::to_vec).collect::<BTreeSet<_>>();
        let mut folded = frames.clone();
        fold_recursion(&mut folded);
        prop_assert_eq!((folded.first(), folded.last(), calls(&folded)), (frames.first(), frames.last(), calls(&frames)));
        // Between two new calls, no frame comes twice.
        prop_assert!(folded.len() <= 5 * (calls(&frames).len() + 1));
    }
}
