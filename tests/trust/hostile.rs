//! Small files that are built to expand, which random damage does not find.

use serde_json::Value;

use crate::after;
use crate::support::{Outcome, Scratch, findings, function};

/// `main` calls `work` 7 times.
const PROGRAM: &str = "__attribute__((noipa)) void work(void) { __asm__(\"\"); }
    int main(void) { for (int i = 0; i < 7; i++) work(); }";

/// Abbreviations: a unit with code and lines, a function with a named string, and one with a list of ranges.
const ABBREVIATIONS: &str = ".section .debug_abbrev
    .byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x07, 0x10, 0x17, 0, 0
    .byte 2, 0x2e, 0, 0x11, 0x01, 0x12, 0x0b, 0x03, 0x0e, 0, 0
    .byte 3, 0x2e, 0, 0x55, 0x17, 0, 0";

/// A line table that gives all the code line 1 of `file`.
fn lines(file: &str) -> String {
    format!(
        ".section .debug_line
         .long 3f - 1f; 1: .short 4; .long 2f - 4f
         4: .byte 1, 1, 1, -5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1, 0; .asciz \"{file}\"; .long 0
         2: .byte 0, 9, 2; .quad _start; .byte 1, 2; .uleb128 0x10000; .byte 0, 1, 1; 3:"
    )
}

/// A unit of DWARF 4 that covers all the code.
fn unit(entries: &str) -> String {
    format!(
        ".section .debug_info
         .long 2f - 1f; 1: .short 4; .long 0; .byte 8, 1; .quad _start, 0x10000; .long 0
         {entries}
         .byte 0; 2:"
    )
}

/// A folder with `prog`, which is linked with `assembly`, and its `gmon.out`.
fn linked_with(assembly: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("main.c", PROGRAM);
    scratch.write("extra.s", format!("{assembly}\n.section .note.GNU-stack\n"));
    scratch.sh("cc -O2 -pg main.c extra.s -o prog && ./prog").ok();
    scratch
}

/// Runs arcprof with little memory.
fn limited(scratch: &Scratch, arguments: &str) -> Outcome {
    scratch.sh(&format!("ulimit -v 800000; exec timeout 60 $ARCPROF {arguments}"))
}

/// The report, which must still have the calls.
#[track_caller]
fn report(scratch: &Scratch) -> Value {
    limited(scratch, "gprof -b -l prog").ok();
    let report = limited(scratch, "report -f json prog").json();
    assert_eq!(function(&report, "work")["calls"], 7);
    report
}

#[test]
fn dwarf_whose_entries_share_something_large_is_given_up() {
    let many = |text: &str| format!(".rept 2000\n{text}\n.endr");
    let sound = (unit(".byte 2; .quad work; .byte 1; .long 0"), ".byte 0");
    let one_name = (unit(&many(".byte 2; .quad work; .byte 1; .long 0")), ".byte 0");
    let one_list = (unit(&many(".byte 3; .long 0")), ".byte 0");
    let one_table = (many(&unit("")), ".byte 4, 0x24, 0; .fill 20000, 2, 0x1919; .byte 0, 0, 0");
    for (at, (units, last_abbreviation)) in [sound, one_name, one_list, one_table].into_iter().enumerate() {
        let scratch = linked_with(&format!(
            "{ABBREVIATIONS}\n{last_abbreviation}\n{units}\n{}
             .section .debug_str; .fill 40000, 1, 'x'; .byte 0
             .section .debug_ranges; .rept 2000; .quad 0, 1; .endr; .quad 0, 0",
            lines("main.c")
        ));
        assert_eq!(findings(&report(&scratch)).contains(&"module-unreadable"), at > 0, "case {at}");
    }
}

#[test]
fn a_source_file_that_never_ends_is_not_read() {
    let scratch = linked_with(&format!("{ABBREVIATIONS}, 0\n{}\n{}", unit(""), lines("/proc/self/pagemap")));
    assert_eq!(function(&report(&scratch), "work")["file"], "/proc/self/pagemap");
    let listing = limited(&scratch, "gprof -b -A prog").ok();
    assert!(!listing.stderr.contains("cannot find"), "it reads as empty, and not until the memory is full");
}

/// Replaces the header of the section `name` of a 64-bit little-endian ELF file.
fn change_section(file: &mut [u8], name: &str, change: impl FnOnce(&mut [u8])) {
    use object::{Object, ObjectSection};
    let index = object::File::parse(&*file).unwrap().section_by_name(name).unwrap().index().0;
    let table = u64::from_le_bytes(file[40..48].try_into().unwrap()) as usize;
    change(&mut file[table + 64 * index..][..64]);
}

#[test]
fn compressed_sections_are_read_but_not_past_their_stated_size() {
    let scratch = after("cc -O2 -g -pg split.c -o plain; ./plain 1");
    for format in ["zlib", "zstd"] {
        scratch.sh(&format!("objcopy --compress-debug-sections={format} plain prog")).ok();
        let report = scratch.report(&["prog"]);
        assert!(function(&report, "quarter")["file"].as_str().unwrap().ends_with("split.c"), "{format}");
    }
    // 16 GiB as blocks of one repeated byte, behind a stated size of 1000, with a usual and a vast window.
    for window in [0x58, 0xf8] {
        let mut file = scratch.read("prog");
        let start = file.len() as u64;
        file.extend([2u64, 1000, 1].iter().flat_map(|word| word.to_le_bytes()));
        file.extend([0x28, 0xb5, 0x2f, 0xfd, 0, window]);
        file.extend([0x02, 0, 0x10, 0].repeat(1 << 17));
        let place = [start, file.len() as u64 - start].map(u64::to_le_bytes).concat();
        change_section(&mut file, ".debug_info", |header| header[24..40].copy_from_slice(&place));
        scratch.write("bomb", file);
        assert!(function(&limited(&scratch, "report -f json bomb").json(), "quarter")["file"].is_null());
    }
}

#[test]
fn symbols_that_share_one_vast_name_are_refused() {
    let labels: String = (0..5000).map(|number| format!("label{number}: nop\n")).collect();
    let scratch = linked_with(&format!(".text\n{labels}{}: nop", "x".repeat(1_000_000)));
    report(&scratch);
    let mut file = scratch.read("prog");
    let first = file.windows(7).position(|bytes| bytes == b"label0\0").unwrap();
    file[first..][..500_000].iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b'_');
    scratch.write("prog", file);
    limited(&scratch, "report prog").exits(1).says("prog: it is damaged").says("its names");
}

#[test]
fn a_name_too_long_for_a_profile_is_cut() {
    let scratch = Scratch::new();
    scratch.write("main.c", PROGRAM.replace("work", &"w".repeat(100_000)));
    scratch.sh("cc -O2 -pg main.c -o prog && ./prog && $ARCPROF merge -o sum prog gmon.out").ok();
    assert_eq!(function(&scratch.report(&["sum"]), &"w".repeat(64_512))["calls"], 7);
}

#[test]
fn a_recording_spells_out_an_intricate_name_but_not_an_endless_one() {
    let packs = format!("_Z1fIJ{}EEv{}DpT_EEEEE", "i".repeat(100), "DpFvT_".repeat(5));
    let scratch = Scratch::new();
    for (symbol, name) in
        [(&*packs, &*packs), ("_Z1fIJiEEvDpFvT_EDpFvS0_E", "void f<int>(void (int), void (int))")]
    {
        scratch.write("main.c", PROGRAM.replace("work", symbol));
        scratch.sh("cc -O2 -pg main.c -o prog && timeout 60 $ARCPROF record ./prog").ok();
        assert_eq!(function(&scratch.report(&[]), name)["calls"], 7);
    }
}

#[test]
fn samples_all_over_the_address_space_keep_their_time_in_few_rows() {
    const BINS: u32 = 200_000;
    let scratch = linked_with("");
    let mut file = scratch.read("gmon.out")[..61].to_vec();
    file[21..37].copy_from_slice(&[1 << 20, (1 << 20) + 4 * u64::from(BINS)].map(u64::to_le_bytes).concat());
    file[37..41].copy_from_slice(&BINS.to_le_bytes());
    scratch.write("gmon.out", [file, [1, 0].repeat(BINS as usize)].concat());
    let report = limited(&scratch, "report -f json prog").json();
    assert_eq!(report["functions"].as_array().unwrap().len(), 20_000);
    assert_eq!(report["total_seconds"].as_f64().unwrap().round(), 2000.0);
}

#[test]
fn an_endless_pipe_is_refused() {
    let outcome = Scratch::new()
        .sh("ulimit -v 4000000; (printf '\\177ELF'; cat /dev/zero) | timeout 60 $ARCPROF doctor /dev/stdin");
    outcome.exits(1).says("limit for a pipe");
}
