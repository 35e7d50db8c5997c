//! `arcprof annotate`.

use crate::support::Scratch;
use crate::{built, line, stages};

fn annotate(scratch: &Scratch, arguments: &[&str]) -> String {
    scratch.arcprof(&[&["annotate"], arguments].concat()).ok().stdout
}

fn first_figure(line: &str) -> f64 {
    line.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn the_margin_holds_time_and_calls() {
    let scratch = stages();
    let source = annotate(&scratch, &["parse"]);
    assert!(line(&source, "void parse").contains("▸1 ") && line(&source, "the call of lex").contains(" 3 "));
    assert!((38.0..62.0).contains(&first_figure(line(&source, "the call of lex"))), "{source}");
    assert!((13.0..37.0).contains(&first_figure(line(&source, "11      BURN(150)"))), "{source}");
    assert!(source.contains("café") && source.contains("12  }") && !source.contains("fill"), "{source}");
    assert!(!source.contains("Warning"));

    assert!((13.0..37.0).contains(&first_figure(line(&annotate(&scratch, &["fill"]), "fill's work"))));
    line(&annotate(&scratch, &["tick"]), "▸1,234");
    assert!(line(&annotate(&scratch, &["*"]), "more matching functions").ends_with("see them with --all"));
    scratch.arcprof(&["annotate", "rendre"]).exits(1).says("  render");
}

#[test]
fn changed_and_moved_source_is_noticed() {
    let scratch = stages();
    let before = annotate(&scratch, &["parse"]);
    let original = String::from_utf8(scratch.read("stages.c")).unwrap();

    scratch.write("stages.c", original.replace('\n', "\r\n"));
    assert_eq!(annotate(&scratch, &["parse"]), before);

    scratch.write("stages.c", original.replace("café", "\x1b[2J\x07"));
    let changed = annotate(&scratch, &["parse"]);
    assert!(changed.replace('\n', " ").contains("has changed since the recording"), "{changed}");
    assert!(changed.contains(r"\u{1b}[2J\u{7}"));

    std::fs::create_dir(scratch.path("old copy")).unwrap();
    scratch.write("old copy/stages.c", &original);
    assert_eq!(annotate(&scratch, &["parse", "--source-dir", "old copy"]), before);

    std::fs::remove_file(scratch.path("stages.c")).unwrap();
    let missing = annotate(&scratch, &["parse"]);
    assert!(missing.contains("--source-dir") && line(&missing, " 3  ").ends_with("10"), "{missing}");
}

#[test]
fn a_program_without_lines_gets_the_remedy() {
    let scratch = built("crew.c", "gcc -O2 -pg -pthread");
    scratch.arcprof(&["record", "--", "./prog"]).ok();
    scratch.arcprof(&["annotate", "saw"]).exits(1).says("-g");
    line(&scratch.arcprof(&["report", "--lines", "--focus", "saw"]).ok().stdout, "(no line)");
}
