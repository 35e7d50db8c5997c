//! `arcprof annotate --asm`, and `annotate` of a whole file.

use crate::support::Scratch;
use crate::{built, line, stages};

fn annotate(scratch: &Scratch, arguments: &[&str]) -> String {
    scratch.arcprof(&[&["annotate"], arguments].concat()).ok().stdout
}

fn first_figure(line: &str) -> f64 {
    line.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn instructions_are_objdumps_with_their_time_calls_and_lines() {
    let scratch = stages();
    let listing = annotate(&scratch, &["--asm", "parse"]);
    let reference = scratch.sh("objdump --no-show-raw-insn --disassemble=parse prog").ok().stdout;
    let rows: Vec<_> = reference.lines().filter_map(|line| line.split_once(":\t")).collect();
    assert!(rows.len() > 20, "{reference}");
    for (address, instruction) in rows {
        let ours = line(&listing, &format!(" {}    ", address.trim()));
        let callee = instruction.rsplit_once(" <").filter(|_| instruction.contains("<lex>"));
        assert!(callee.is_none() || ours.ends_with("<lex>"), "{ours} is not {instruction}");
    }
    let call = line(&listing, "<lex>");
    let calls = listing.lines().filter(|line| line.ends_with("<lex>"));
    assert!((38.0..62.0).contains(&calls.map(first_figure).sum()), "{listing}");
    assert!(call.contains(" 3 ") || call.contains(" 1 "), "{listing}");
    assert!(
        listing.contains("▸1 ") && line(&listing, "the call of lex").contains("stages.c:10"),
        "{listing}"
    );

    scratch.sh("mv prog moved; gcc -O1 -g stages.c -o prog").ok();
    scratch.arcprof(&["annotate", "--asm", "parse"]).exits(1).says("prog: its build id is not");
    assert!(annotate(&scratch, &["--asm", "parse", "profile.arcprof", "moved"]).contains("<lex>"));
    std::fs::remove_file(scratch.path("prog")).unwrap();
    scratch.arcprof(&["annotate", "--asm", "parse"]).exits(1).says("there is no such file");
}

#[test]
fn a_stripped_function_has_its_instructions() {
    let scratch = built("stages.c", "gcc -O2 -s");
    scratch.arcprof(&["record", "--", "./prog"]).exits(3);
    let report = scratch.report(&[]);
    let (name, share) = (
        report["functions"][0]["name"].as_str().unwrap(),
        crate::number(&report["functions"][0]["self_percent"]),
    );
    assert!(name.starts_with("prog+0x"), "{name}");
    scratch.arcprof(&["annotate", name]).exits(1).says("--asm");
    let listing = annotate(&scratch, &["--asm", name]);
    let timed = listing.lines().filter(|line| line.contains('±') && line.contains("ms "));
    let sum: f64 = timed
        .filter_map(|line| line.split_whitespace().next()?.trim_start_matches('~').parse::<f64>().ok())
        .sum();
    assert!((sum - share).abs() < 1.0 && listing.contains("mul"), "{share}: {listing}");
}

#[test]
fn a_whole_file_has_every_line() {
    let scratch = stages();
    let listing = annotate(&scratch, &["stages.c"]);
    let source = String::from_utf8(scratch.read("stages.c")).unwrap();
    for (number, text) in
        (1..).zip(source.lines()).filter(|(_, text)| !text.is_empty() && !text.contains('\t'))
    {
        line(&listing, &format!("{number}  {text}"));
    }
    assert!((38.0..62.0).contains(&first_figure(line(&listing, "the call of lex"))), "{listing}");
    assert!((13.0..37.0).contains(&first_figure(line(&listing, "fill's work"))), "{listing}");
    line(&listing, "▸1,234");
    assert_eq!(annotate(&scratch, &[scratch.path("stages.c").to_str().unwrap()]), listing);
    scratch.arcprof(&["annotate", "--asm", "stages.c"]).exits(2).says("not a source file");
}
