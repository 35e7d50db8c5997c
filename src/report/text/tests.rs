use proptest::prelude::*;

use super::*;
use crate::analysis::groups::Grouping;
use crate::analysis::tree::Direction;
use crate::profile::sketch::{Sketch, any_profile, id, seeded};
use crate::profile::{Ending, FileId, Finding, FunctionId, Origin, Run, SourceFile, SourceLine, State};

fn styled(profile: &Profile, views: &Views, options: Options) -> String {
    let findings = [Finding::advice("a-finding", "Its evidence,").cure("and its cure.")];
    render(&Subject::unfiltered(profile, &Summary::of(profile), &findings), views, options)
}

fn shown(profile: &Profile, views: &Views, options: Options) -> String {
    anstream::adapter::strip_str(&styled(profile, views, options)).to_string()
}

fn overview(profile: &Profile) -> String {
    shown(profile, &Views::default(), Options::new(80))
}

fn tree() -> Views {
    Views { trees: vec![Direction::TopDown], ..Views::default() }
}

/// Between them, these show every section.
fn all_views() -> [Views; 4] {
    let trees = vec![Direction::TopDown, Direction::BottomUp];
    [
        Views::default(),
        Views { focus: vec![FunctionId::new(0)], ..Views::default() },
        Views { trees, lines: true, grouping: Some(Grouping::Thread), focus: Vec::new() },
        Views { grouping: Some(Grouping::Module), ..Views::default() },
    ]
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    let squeezed = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(squeezed.contains(words), "no {words:?} in:\n{text}");
}

#[test]
fn the_overview_reads_as_designed() {
    let run = Run {
        command: vec!["./prog".to_owned(), "two words".to_owned()],
        ending: Some(Ending::Signal(11)),
        wall_seconds: Some(10.5),
        rate: 250.0,
        lost_samples: 3,
        unsampled_seconds: 0.02,
        ..Run::default()
    };
    let start = "_start;libc.so.6!__libc_start_main;main";
    let mut profile = (Sketch::recording().run(run).time(&format!("{start};parse"), 6.0))
        .time(&format!("{start};parse;libc.so.6!memcpy"), 3.99)
        .time(start, 0.01)
        .sample(start, State::Overhead, 0.25)
        .calls("main", "parse", 1_500_000_000)
        .finish();
    let parse = id(&profile, "parse");
    profile[parse].calls_are_lower_bound = true;
    let text = overview(&profile);
    assert_eq!(text, include_str!("overview.txt"), "\n{text}");
}

#[test]
fn start_up_frames_return_with_all_or_with_time_of_their_own() {
    let sketch =
        || Sketch::recording().time("_start;libc.so.6!libc.so.6+0x10;main;libc.so.6!qsort;less", 1.0);
    let text = shown(&sketch().finish(), &tree(), Options::new(80));
    assert!(!text.contains("_start") && !text.contains("+0x10") && text.contains("qsort"), "{text}");
    assert_has(&shown(&sketch().finish(), &tree(), Options { rows: None, ..Options::new(80) }), "_start");
    let text = shown(&sketch().time("_start", 1.0).finish(), &tree(), Options::new(80));
    assert_has(&text, "_start");
    assert_has(&text, "qsort");
}

#[test]
fn the_wall_clock_splits_running_from_waiting() {
    let sketch = Sketch::new(Origin::Recording, Clock::Wall).time("main;load", 1.0);
    let text = overview(&sketch.sample("main;load;read", State::Waiting, 3.0).finish());
    assert_has(&text, "4.00s (1.00s running, 3.00s waiting)");
    assert_has(&text, "1.00s 0 1.00s 3.00s load");
}

#[test]
fn ranks_show_their_imbalance() {
    let profile = Sketch::recording().rank(0).time("main;a", 1.0).rank(1).time("main;a", 5.0).finish();
    assert_has(&overview(&profile), "1.00s 3.00s 5.00s 1 1.00s 3.00s 5.00s 1 a");
}

#[test]
fn ten_thousand_ranks_each_with_a_function_of_its_own_give_a_short_report() {
    let rank = |sketch: Sketch, rank| {
        sketch.rank(rank).time("main;shared", 1.0).time(&format!("main;only_{rank}"), 2.0)
    };
    let text = overview(&(0..10_000).fold(Sketch::recording(), rank).finish());
    assert_has(&text, "Over 10,000 ranks");
    assert_has(&text, "0 200µs 2.00s 10 0 200µs 2.00s 10 only_10 ");
    assert!(text.lines().count() < 150);
}

#[test]
fn a_profile_with_nothing_says_so() {
    let profile = Sketch::recording().run(Run::default()).finish();
    assert_has(&overview(&profile), "No function was sampled or counted.");
    assert_has(&shown(&profile, &all_views()[2], Options::new(80)), "Nothing was sampled or counted.");
}

#[test]
fn hostile_names_stay_text_and_within_the_width() {
    let evil = "\x1b]0\x07\x1b[2J\n\r\u{9b}\u{202e}名前";
    let long = format!("void {}f<{}>(int)", "ns::".repeat(60), "std::vector<int>, ".repeat(40));
    let run = Run { command: vec![evil.repeat(30)], ..Run::default() };
    let sketch =
        Sketch::recording().run(run).thread(evil).time(&format!("{evil};{evil}{evil}!{long};{evil}2"), 1.0);
    let profile = sketch.calls(evil, &long, u64::MAX).finish();
    for (views, width) in all_views().iter().flat_map(|views| [40, 61, 80, 132].map(|width| (views, width))) {
        let text = styled(&profile, views, Options::new(width));
        assert!(
            !text.contains("\x1b]") && !text.contains("\x1b[2J") && !text.contains(['\x07', '\r', '\u{9b}'])
        );
        for line in shown(&profile, views, Options::new(width)).lines() {
            assert!(names::width(line) <= width && names::safe(line) == line, "at {width}: {line}");
        }
    }
}

#[test]
fn a_stack_of_any_depth_gives_a_short_tree() {
    let profile = Sketch::recording().time(&format!("main;{}leaf", "a;b;".repeat(50_000)), 1.0).finish();
    let text = shown(&profile, &all_views()[2], Options::new(80));
    assert_has(&text, "99,969 more levels");
    assert_has(&text, "↳ leaf");
    assert!(text.lines().count() < 120);
}

#[test]
fn a_file_name_of_any_length_can_be_shown_whole() {
    let mut profile = Sketch::recording().time("a", 1.0).time("b", 1.0).finish();
    profile.files.push(SourceFile { path: "x".repeat(70_000), ..SourceFile::default() });
    profile.locations[0].line = Some(SourceLine { file: FileId::new(0), line: 7 });
    let views = Views { lines: true, ..Views::default() };
    assert_has(&shown(&profile, &views, Options { full_names: true, ..Options::new(80) }), "xx:7 a");
}

#[test]
fn a_self_time_that_a_filter_divided_is_called_an_estimate() {
    let mut profile = Sketch::gmon().time("a", 1.0).finish();
    let self_field = |profile: &Profile| {
        shown(profile, &all_views()[1], Options::new(80))
            .lines()
            .find(|line| line.starts_with("Self"))
            .map(str::to_owned)
    };
    assert!(!self_field(&profile).unwrap().contains("estimated"));
    profile.self_is_estimated = true;
    assert!(self_field(&profile).unwrap().ends_with("(estimated)"));
}

#[test]
fn a_bushy_tree_keeps_its_names_whole() {
    let grow = |(sketch, path): (Sketch, String), level| {
        (sketch.time(&format!("{path};side_branch"), 1.0), format!("{path};function_{level}"))
    };
    let profile = (0..40).fold((Sketch::recording(), "main".to_owned()), grow).0.finish();
    let text = shown(&profile, &tree(), Options::new(80));
    assert_eq!(text.matches("side_branch").count(), 40, "{text}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_view_fits_and_ends_with_the_findings(profile in any_profile(), width in 40..140_usize) {
        for views in all_views() {
            let text = shown(&profile, &views, Options::new(width));
            assert!(text.lines().all(|line| names::width(line) <= width), "at {width}:\n{text}");
            assert!(text.ends_with("and its cure.\n") && !text.contains("NaN"), "{text}");
        }
    }
}
