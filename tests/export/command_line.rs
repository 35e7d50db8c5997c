//! Choosing a format, completions and the manual page.

use crate::profiles::{GMON, export, shop_gmon};
use crate::support::{Scratch, project};

const COMMANDS: [&str; 9] =
    ["record", "report", "annotate", "compare", "merge", "doctor", "gprof", "completions", "man"];

#[test]
fn a_file_name_picks_the_format_unless_one_is_given() {
    let scratch = shop_gmon();
    for (file, format) in [
        ("a.HTML", "html"),
        ("a.svg", "svg"),
        ("a.gv", "dot"),
        ("a.csv", "csv"),
        ("a.folded", "folded"),
        ("a.pprof", "pprof"),
        ("a.pb.gz", "pprof"),
        ("a.callgrind", "callgrind"),
        ("callgrind.out.7", "callgrind"),
        ("a.speedscope.json", "speedscope"),
        ("a.firefox.json", "firefox"),
        ("a.json", "json"),
    ] {
        export(&scratch, file, GMON);
        export(&scratch, "given.dot", &[GMON, &["--format", format]].concat());
        assert!(scratch.read(file) == scratch.read("given.dot"), "{file} is not {format}");
    }
}

#[test]
fn binary_output_goes_to_a_pipe_but_never_to_a_terminal() {
    let scratch = shop_gmon();
    scratch.sh("$ARCPROF report --format pprof shop gmon.out | gzip -t").ok();
    for output in ["", "-o /dev/stdout", "-o /dev/tty"] {
        let command = format!("$ARCPROF report --format pprof {output} shop gmon.out");
        let shown = scratch.sh(&format!("script -qec \"{command}\" /dev/null")).exits(2).stdout;
        assert!(shown.contains("-o FILE") && !shown.contains('\u{fffd}'), "{shown}");
    }
}

#[test]
fn bash_completes_commands_flags_and_formats() {
    let scratch = Scratch::new();
    scratch.write("completions.bash", scratch.arcprof(&["completions", "bash"]).ok().stdout);
    let complete = |words: &str| {
        let script = format!(
            "source completions.bash; COMP_WORDS=(arcprof {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n\
             _arcprof arcprof \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        scratch.write("try.bash", script);
        scratch.sh("bash try.bash").ok().stdout
    };
    assert_eq!(complete("re"), "record report\n");
    assert_eq!(complete("report --no-s"), "--no-source\n");
    assert_eq!(complete("report --format f"), "folded firefox\n");
}

#[test]
fn other_shells_get_every_command() {
    let scratch = Scratch::new();
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        let script = scratch.arcprof(&["completions", shell]).ok().stdout;
        assert!(COMMANDS.iter().all(|command| script.contains(command)), "{shell}");
    }
    scratch.arcprof(&["completions", "tcsh"]).exits(2).says("bash");
}

#[test]
fn the_manual_page_has_every_command_and_flag() {
    let scratch = Scratch::new();
    let shown = scratch
        .sh("$ARCPROF man > arcprof.1 && LC_ALL=C.UTF-8 MANWIDTH=500 man --warnings -l arcprof.1")
        .ok();
    assert_eq!(shown.stderr, "");
    for command in COMMANDS {
        let heading = format!("\nARCPROF {}\n", command.to_uppercase());
        let section = shown.stdout.split_once(&heading).unwrap().1.split("\nARCPROF ").next().unwrap();
        let help = scratch.arcprof(&["help", command]).ok().stdout;
        for flag in help.split([' ', '\n']).filter(|word| word.starts_with("--")) {
            let flag = flag.split(|letter: char| letter != '-' && !letter.is_alphanumeric()).next().unwrap();
            assert!(section.contains(flag), "{command} {flag}");
        }
    }
}

#[test]
fn the_vendored_dagre_is_the_pinned_release() {
    for (ours, theirs) in [("dagre.min.js", "dist/dagre.min.js"), ("dagre.LICENSE", "LICENSE")] {
        let files = [project("web/vendor").join(ours), project("node_modules/@dagrejs/dagre").join(theirs)];
        let [ours, theirs] = files.map(|file| std::fs::read(file).unwrap());
        assert!(ours == theirs);
    }
}
