use proptest::prelude::*;

use super::*;
use crate::profile::sketch::{Sketch, any_profile, close, seeded};

/// One line for each node: its depth in dots, its name, its seconds, and a star on the hot path.
fn drawn(profile: &Profile, direction: Direction, min_percent: f64) -> Vec<String> {
    let tree = Tree::of(profile, &Summary::of(profile), direction, min_percent);
    let line = |(at, depth): (usize, usize)| {
        let Node { function, total, hot, .. } = &tree.nodes[at];
        format!(
            "{}{} {}{}",
            ".".repeat(depth),
            profile[*function].name,
            total.seconds,
            if *hot { "*" } else { "" }
        )
    };
    tree.walk().map(line).collect()
}

fn example() -> Profile {
    Sketch::recording().time("main;a;leaf", 1.0).time("main;b;b;b;leaf", 2.0).time("main;b", 7.0).finish()
}

#[test]
fn the_hot_path_stops_where_the_time_is() {
    let expected = ["main 10*", ".b 9*", "..leaf 2", ".a 1", "..leaf 1"];
    assert_eq!(drawn(&example(), Direction::TopDown, 0.0), expected);
    assert_eq!(drawn(&example(), Direction::TopDown, 15.0), expected[..3]);
}

#[test]
fn bottom_up_divides_self_time_among_callers() {
    let expected = ["b 7*", ".main 7*", "leaf 3", ".b 2", "..main 2", ".a 1", "..main 1"];
    assert_eq!(drawn(&example(), Direction::BottomUp, 0.0), expected);
    assert_eq!(drawn(&example(), Direction::BottomUp, 15.0), expected[..5]);
}

#[test]
fn an_estimated_tree_passes_through_a_cycle_once() {
    let sketch = Sketch::gmon().time("a", 1.0).time("b", 2.0).time("leaf", 4.0).calls("main", "a", 1);
    let profile = sketch.calls("a", "b", 9).calls("b", "a", 8).calls("b", "leaf", 3).finish();
    assert_eq!(drawn(&profile, Direction::TopDown, 1.0), ["main 7*", ".a 7*", "..b 6*", "...leaf 4*"]);
    assert_eq!(drawn(&profile, Direction::BottomUp, 1.0)[..3], ["leaf 4*", ".b 4*", "..main 4*"]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_node_holds_its_own_time_and_its_children(profile in any_profile()) {
        let summary = Summary::of(&profile);
        // Estimated trees leave out paths under a hundred-thousandth.
        let slack = if summary.estimated { 1e-4 * summary.total_seconds } else { 1e-9 };
        for direction in [Direction::TopDown, Direction::BottomUp] {
            let tree = Tree::of(&profile, &summary, direction, 0.0);
            let sum = |nodes: &[usize]| nodes.iter().map(|&at| tree.nodes[at].total.seconds).sum::<f64>();
            assert!((sum(&tree.roots) - summary.total_seconds).abs() <= slack);
            for node in &tree.nodes {
                let (below, total) = (sum(&node.children), node.total.seconds);
                match direction {
                    Direction::TopDown => assert!((below + node.own.seconds - total).abs() <= slack),
                    Direction::BottomUp => assert!(below <= total || close(below, total)),
                }
            }
        }
    }
}
