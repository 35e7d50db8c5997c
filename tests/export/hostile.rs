//! Names, paths and source that look like syntax stay text.

use crate::profiles::{export, rows, text};
use crate::readers;
use crate::support::{Outcome, Scratch};

/// Each function of hostile.c, its new name, and that name as reports show it.
const NAMES: [(&str, &str, &str); 5] = [
    ("first", "</script><img src=x onerror=alert(1)>", "</script><img src=x onerror=alert(1)>"),
    ("second", r#"say "hi", it's &lt;\N\"#, r#"say "hi", it's &lt;\N\"#),
    ("third", "one;two 3\nfn=four\r\n", r"one;two 3\nfn=four\r\n"),
    ("fourth", "(7) \x1b]0;title\x07\x1b[2J\u{9b}", r"(7) \u{1b}]0;title\u{7}\u{1b}[2J\u{9b}"),
    ("fifth", "=HYPERLINK(1)", "=HYPERLINK(1)"),
];
const SOURCE: &str = "@<b>\"s;\n\x1b[m.c";
const PROGRAM: &str = "./=<i>'p\";\x1b[m\n";

fn recorded() -> Scratch {
    let scratch = Scratch::with(&["tests/export/programs/hostile.c", "tests/programs/burn.h"]);
    std::fs::copy(scratch.path("hostile.c"), scratch.path(SOURCE)).unwrap();
    // gcc would copy the file's real name into its assembly unquoted, so only the debug data gets it.
    let rename = format!("-fdebug-prefix-map=hostile.c={SOURCE}");
    Outcome::of(scratch.command("gcc").args([
        "-O0",
        "-g",
        "-pg",
        "-pthread",
        &rename,
        "hostile.c",
        "-o",
        "plain",
    ]))
    .ok();
    let renames = NAMES.iter().map(|(old, new, _)| format!("--redefine-sym={old}={new}"));
    Outcome::of(scratch.command("objcopy").args(renames).args(["plain", PROGRAM])).ok();
    scratch.arcprof(&["record", "--", PROGRAM, "</title><script>alert(2)</script>\n"]).ok();
    scratch
}

#[test]
fn exports_keep_hostile_text_as_text() {
    let scratch = recorded();
    for file in [
        "callgrind.out",
        "out.folded",
        "out.speedscope.json",
        "out.firefox.json",
        "out.csv",
        "out.dot",
        "out.svg",
    ] {
        export(&scratch, file, &[]);
        let contents = String::from_utf8(scratch.read(file)).unwrap();
        assert!(!contents.contains(|letter: char| letter.is_control() && letter != '\n'), "{file}");
    }
    export(&scratch, "out.pb.gz", &[]);
    assert!(!readers::go_pprof(&scratch, "-raw").contains('\x1b'));

    let exact = [
        readers::pprof_top(&scratch, ""),
        readers::callgrind_times(&scratch, "Time"),
        readers::speedscope(&scratch),
        readers::firefox(&scratch, None),
    ];
    let (folded, table, drawn) =
        (readers::folded(&scratch), readers::csv(&scratch), readers::graphviz(&scratch));
    for (_, _, shown) in NAMES {
        for amounts in &exact {
            assert!(amounts.get(shown).is_some_and(|[own, _]| *own > 0.0), "{shown} in {amounts:?}");
        }
        assert!(folded[&shown.replace(';', ":")][0] > 0.0);
        assert_eq!(drawn.nodes[shown][2], "1 call");
        let cell = if shown.starts_with('=') { format!("'{shown}") } else { shown.to_owned() };
        assert!(table.iter().any(|row| row["name"] == cell && row["calls"] == "1"), "{shown}");
    }
    assert!(table.iter().flat_map(|row| row.values()).all(|cell| !cell.starts_with(['=', '@'])));
    let threads = readers::json_file(&scratch, "out.speedscope.json");
    assert!(
        rows(&threads["profiles"])
            .iter()
            .any(|row| text(&row["name"]).starts_with(r#"</script>"\n\u{1b}[m"#))
    );
}

#[test]
fn pages_and_pictures_keep_hostile_text_as_text() {
    let scratch = recorded();
    export(&scratch, "out.html", &[]);
    export(&scratch, "out.svg", &[]);
    scratch
        .sh("cp profile.arcprof '<u>.arcprof' && $ARCPROF compare -o diff.html profile.arcprof '<u>.arcprof'")
        .ok();
    readers::node(&scratch, "browser/hostile.mjs", &NAMES.map(|(_, _, shown)| shown));
}
