use proptest::prelude::*;

use super::*;
use crate::analysis::groups::{self, Grouping};
use crate::analysis::lines;
use crate::analysis::ranks::{Balance, Spread};
use crate::profile::Sample;
use crate::profile::sketch::{Sketch, any_profile, close, id, seeded};

fn arc(profile: &Profile, caller: &str, callee: &str) -> (Option<u64>, f64) {
    let pair = (id(profile, caller), id(profile, callee));
    let rows: Vec<Arc> =
        Summary::of(profile).arcs.into_iter().filter(|arc| (arc.caller, arc.callee) == pair).collect();
    assert_eq!(rows.len(), 1);
    (rows[0].calls, rows[0].total.seconds)
}

#[test]
fn recursion_counts_a_sample_once() {
    let profile = Sketch::recording().time("main;a;b;a;b;a", 3.0).time("main;c", 1.0).finish();
    let summary = Summary::of(&profile);
    assert_eq!(summary[id(&profile, "a")].total.percent, 75.0);
    assert_eq!(arc(&profile, "a", "b"), (None, 3.0));
    assert_eq!(summary.cycles, [[id(&profile, "a"), id(&profile, "b")]]);
}

#[test]
fn counted_and_sampled_arcs_share_a_row() {
    let sketch = Sketch::recording().time("main;a", 2.0).calls("main", "a", 5).calls("", "a", 2);
    let profile = sketch.thread("other").calls("main", "a", 1).finish();
    let summary = Summary::of(&profile);
    assert_eq!(arc(&profile, "main", "a"), (Some(6), 2.0));
    assert_eq!((summary[id(&profile, "a")].calls, summary[id(&profile, "main")].calls), (Some(8), None));
}

#[test]
fn overhead_is_in_no_time() {
    let profile = Sketch::recording().time("main;a", 2.0).sample("main;a", State::Overhead, 6.0).finish();
    let summary = Summary::of(&profile);
    assert_eq!((summary.total_seconds, summary.overhead_seconds, summary.samples), (2.0, 6.0, 200.0));
    assert_eq!(summary[id(&profile, "main")].total.seconds, 2.0);
}

#[test]
fn estimates_follow_call_counts_and_have_no_interval() {
    let sketch = Sketch::gmon().time("leaf", 8.0).time("a", 1.0);
    let profile = sketch.calls("a", "leaf", 1).calls("b", "leaf", 2).calls("", "leaf", 1).finish();
    let row = &Summary::of(&profile)[id(&profile, "a")];
    assert_eq!((row.total.seconds, row.total.interval), (3.0, None));
    assert!(row.own.interval.is_some());
    assert_eq!(arc(&profile, "b", "leaf"), (Some(2), 4.0));
}

#[test]
fn a_rank_without_a_function_counts_as_zero() {
    let sketch =
        Sketch::recording().rank(0).time("main;a", 1.0).rank(5).time("main;a", 2.0).time("main;b", 6.0);
    let profile = sketch.rank(2).time("main;a", 3.0).finish();
    let balance = Balance::of(&profile).unwrap();
    let spread = |min, mean, max, max_rank| Spread { min, mean, max, max_rank };
    assert_eq!(balance.own[id(&profile, "a").index()], spread(1.0, 2.0, 3.0, 2));
    assert_eq!(balance.own[id(&profile, "b").index()], spread(0.0, 2.0, 6.0, 5));
    assert_eq!(balance.total.unwrap()[id(&profile, "main").index()], spread(1.0, 4.0, 8.0, 5));
    assert_eq!(Summary::of(&profile).runs, 1);
}

/// The seconds of the samples whose functions, innermost first, are `wanted`.
fn seconds_where(profile: &Profile, wanted: impl Fn(&[FunctionId]) -> bool) -> f64 {
    let functions =
        |sample: &Sample| profile.frames(sample.stack).map(|at| profile[at].function).collect::<Vec<_>>();
    let counted = profile.samples.iter().filter(|sample| sample.state != State::Overhead);
    counted.filter(|sample| wanted(&functions(sample))).map(|sample| sample.seconds).sum()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn self_times_add_up_to_the_total(profile in any_profile()) {
        let summary = Summary::of(&profile);
        let adds_up = |own: Vec<Share>| close(own.iter().map(|share| share.seconds).sum(), summary.total_seconds);
        assert!(close(summary.total_seconds, profile.total_seconds()));
        assert!(adds_up(summary.functions.iter().map(|row| row.own).collect()));
        assert!(adds_up(lines::of(&profile).iter().map(|line| line.own).collect()));
        for grouping in [Grouping::Thread, Grouping::Process, Grouping::Rank, Grouping::Module, Grouping::File] {
            assert!(adds_up(groups::of(&profile, grouping).iter().map(|group| group.own).collect()));
        }
    }

    #[test]
    fn no_total_exceeds_the_whole(profile in any_profile()) {
        let summary = Summary::of(&profile);
        let at_most = |part: f64, whole: f64| part <= whole || close(part, whole);
        for row in &summary.functions {
            assert!(at_most(row.own.seconds, row.total.seconds) && at_most(row.total.seconds, summary.total_seconds));
            assert!(at_most(row.total.waiting_seconds, row.total.seconds));
            assert!(row.total.interval.is_none_or(|[low, high]| (low..=high).contains(&row.total.percent)));
        }
        for arc in &summary.arcs {
            assert!(at_most(arc.total.seconds, summary[arc.caller].total.seconds));
        }
    }

    #[test]
    fn measured_totals_are_those_of_a_walk_over_every_stack(profile in any_profile()) {
        prop_assume!(profile.has_stacks());
        let summary = Summary::of(&profile);
        for (at, row) in summary.functions.iter().enumerate() {
            assert!(close(row.total.seconds, seconds_where(&profile, |stack| stack.contains(&FunctionId::new(at)))));
        }
        for arc in &summary.arcs {
            let holds = |stack: &[FunctionId]| stack.windows(2).any(|pair| pair == [arc.callee, arc.caller]);
            assert!(close(arc.total.seconds, seconds_where(&profile, holds)));
        }
    }
}
