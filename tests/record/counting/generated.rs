//! Random programs in assembly, made of all that is hard to patch, whose calls are known by construction.

use std::collections::BTreeMap;
use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::rows;
use crate::support::Scratch;

/// A function calls only later ones in its own group of this many, which bounds the work.
const GROUP: usize = 8;

/// A piece of a function. One register is 0 or 1 throughout, and another sums what shows that all has run.
#[derive(Clone, Copy, Debug)]
enum Piece {
    Nop,
    Add,
    AddFromMemory,
    Loop,
    Call,
    CallByPointer,
    JumpIfOdd,
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Return,
    Jump,
    JumpByPointer,
}

/// Each `usize` chooses a callee, where one is needed.
#[derive(Clone, Debug)]
struct Function {
    is_aligned: bool,
    has_landing_mark: bool,
    is_pointed_to: bool,
    pieces: Vec<(Piece, usize)>,
    ending: (Ending, usize),
}

fn function() -> impl Strategy<Value = Function> {
    use {Ending::*, Piece::*};
    let piece = prop::sample::select(&[Nop, Add, AddFromMemory, Loop, Call, CallByPointer, JumpIfOdd][..]);
    let ending = prop::sample::select(&[Return, Return, Jump, Jump, JumpByPointer][..]);
    let shape = (prop::bool::weighted(0.6), prop::bool::weighted(0.2), any::<bool>());
    (shape, prop::collection::vec((piece, 0..GROUP), 0..4), (ending, 0..GROUP)).prop_map(
        |(shape, pieces, ending)| Function {
            is_aligned: shape.0,
            has_landing_mark: shape.1,
            is_pointed_to: shape.2,
            pieces,
            ending,
        },
    )
}

/// `None` for the last function of a group.
fn callee(caller: usize, choice: usize) -> Option<usize> {
    Some(caller + 1 + choice.checked_rem(GROUP - 1 - caller % GROUP)?)
}

/// How each part is written for this processor. `@F` stands for a callee, and `9f` for a pointer to it.
struct Dialect {
    landing_marks: [&'static str; 2],
    add: &'static str,
    add_from_memory: &'static str,
    repeat: &'static str,
    call: &'static str,
    call_by_pointer: &'static str,
    jump_if_odd: &'static str,
    jump: &'static str,
    jump_by_pointer: &'static str,
    set_oddness: [&'static str; 2],
    start_and_finish: [&'static str; 2],
}

#[cfg(target_arch = "x86_64")]
const DIALECT: Dialect = Dialect {
    landing_marks: ["endbr64"; 2],
    add: "inc %edx",
    add_from_memory: "add one(%rip), %edx",
    repeat: "1: inc %edx; test $3, %dl; jnz 1b",
    call: "call @F",
    call_by_pointer: "call *9f(%rip)",
    jump_if_odd: "test %edi, %edi; jnz @F",
    jump: "jmp @F",
    jump_by_pointer: "jmp *9f(%rip)",
    set_oddness: ["mov $0, %edi", "mov $1, %edi"],
    start_and_finish: ["xor %edx, %edx", "mov %edx, %eax; ret"],
};

/// It sums in one of the registers that the stubs use.
#[cfg(target_arch = "aarch64")]
const DIALECT: Dialect = Dialect {
    landing_marks: ["bti c", "paciasp; autiasp"],
    add: "add w16, w16, 1",
    add_from_memory: "adrp x2, one; ldr w2, [x2, :lo12:one]; add w16, w16, w2",
    repeat: "1: add w16, w16, 1; tst w16, 3; b.ne 1b",
    call: "str x30, [sp, -16]!; bl @F; ldr x30, [sp], 16",
    call_by_pointer: "adrp x2, 9f; ldr x2, [x2, :lo12:9f]; str x30, [sp, -16]!; blr x2; ldr x30, [sp], 16",
    jump_if_odd: "cbnz w17, @F",
    jump: "b @F",
    jump_by_pointer: "adrp x2, 9f; ldr x2, [x2, :lo12:9f]; br x2",
    set_oddness: ["mov w17, 0", "mov w17, 1"],
    start_and_finish: ["mov w16, 0", "mov w0, w16; ret"],
};

fn assembly(functions: &[Function]) -> String {
    let mut text =
        String::from(".section .note.GNU-stack, \"\", @progbits\n.data\n.p2align 2\none: .long 1\n.text\n");
    let to = |pattern: &str, index: usize| match pattern.contains("@F") {
        true => pattern.replace("@F", &format!("f{index}")),
        false => format!("{pattern}\n.pushsection .data\n.p2align 3\n9: .quad f{index}\n.popsection"),
    };
    let mut main = String::new();
    for (index, function) in functions.iter().enumerate() {
        let mark = if function.has_landing_mark { DIALECT.landing_marks[index % 2] } else { "" };
        let mut lines = vec![mark.to_owned()];
        lines.extend(function.pieces.iter().map(|&(piece, choice)| match (piece, callee(index, choice)) {
            (Piece::Add, _) => DIALECT.add.to_owned(),
            (Piece::AddFromMemory, _) => DIALECT.add_from_memory.to_owned(),
            (Piece::Loop, _) => DIALECT.repeat.to_owned(),
            (Piece::Call, Some(callee)) => to(DIALECT.call, callee),
            (Piece::CallByPointer, Some(callee)) => to(DIALECT.call_by_pointer, callee),
            (Piece::JumpIfOdd, Some(callee)) => to(DIALECT.jump_if_odd, callee),
            _ => "nop".to_owned(),
        }));
        lines.push(match (function.ending.0, callee(index, function.ending.1)) {
            (Ending::Jump, Some(callee)) => to(DIALECT.jump, callee),
            (Ending::JumpByPointer, Some(callee)) => to(DIALECT.jump_by_pointer, callee),
            _ => "ret".to_owned(),
        });
        let (align, name, body) =
            (if function.is_aligned { 4 } else { 0 }, format!("f{index}"), lines.join("\n"));
        writeln!(
            text,
            ".p2align {align}\n.type {name}, @function\n{name}: .cfi_startproc\n{body}\n.cfi_endproc"
        )
        .unwrap();
        writeln!(text, ".size {name}, . - {name}").unwrap();
        let call = to(if function.is_pointed_to { DIALECT.call_by_pointer } else { DIALECT.call }, index);
        DIALECT.set_oddness.iter().for_each(|set| writeln!(main, "{set}\n{call}").unwrap());
    }
    let [start, finish] = DIALECT.start_and_finish;
    format!(
        "{text}.globl run\n.type run, @function\nrun: .cfi_startproc\n{start}\n{main}{finish}\n.cfi_endproc\n"
    )
}

/// Follows one call, and counts its arcs by caller and callee.
fn follow(
    functions: &[Function],
    caller: &str,
    index: usize,
    is_odd: bool,
    arcs: &mut BTreeMap<[String; 2], u64>,
) {
    let name = format!("f{index}");
    *arcs.entry([caller.to_owned(), name.clone()]).or_default() += 1;
    for &(piece, choice) in &functions[index].pieces {
        match (piece, callee(index, choice)) {
            (Piece::Call | Piece::CallByPointer, Some(callee)) => {
                follow(functions, &name, callee, is_odd, arcs)
            }
            (Piece::JumpIfOdd, Some(callee)) if is_odd => {
                return follow(functions, &name, callee, is_odd, arcs);
            }
            _ => {}
        }
    }
    if let (Ending::Jump | Ending::JumpByPointer, Some(callee)) =
        (functions[index].ending.0, callee(index, functions[index].ending.1))
    {
        follow(functions, &name, callee, is_odd, arcs);
    }
}

fn check(functions: &[Function], flags: &str) {
    let scratch = Scratch::new();
    scratch.write("code.s", assembly(functions));
    scratch
        .write("main.c", "#include <stdio.h>\nint run(void);\nint main(void) { printf(\"%d\\n\", run()); }");
    let plain = scratch.sh(&format!("gcc {flags} main.c code.s -o prog && ./prog")).ok().stdout;
    assert_eq!(scratch.arcprof(&["record", "--count", "./prog"]).ok().stdout, plain);

    let mut arcs = BTreeMap::new();
    for (index, is_odd) in (0..functions.len()).flat_map(|index| [(index, false), (index, true)]) {
        follow(functions, "run", index, is_odd, &mut arcs);
    }
    let (report, mut exact) = (scratch.report(&[]), 0);
    for name in (0..functions.len()).map(|index| format!("f{index}")) {
        let truth: u64 = arcs.iter().filter(|(arc, _)| arc[1] == name).map(|(_, count)| count).sum();
        let row = rows(&report, "functions").find(|row| row["name"] == name);
        let found = row.and_then(|row| Some((row["calls"].as_u64()?, row["calls_are_lower_bound"] == true)));
        assert!(
            found.is_none_or(|(calls, is_lower_bound)| calls == truth || is_lower_bound && calls < truth),
            "{name}"
        );
        exact += usize::from(found == Some((truth, false)));
    }
    assert!(exact * 10 >= functions.len() * 9, "only {exact} are exact");
    for row in rows(&report, "arcs").filter(|row| row["callee"].as_str().unwrap()[1..].parse::<u32>().is_ok())
    {
        let truth = arcs
            .get(&["caller", "callee"].map(|end| row[end].as_str().unwrap().to_owned()))
            .copied()
            .unwrap_or(0);
        let is_right = |calls| calls == truth || row["calls_are_lower_bound"] == true && calls < truth;
        assert!(
            row["caller_is_inferred"] == true || row["calls"].as_u64().is_none_or(is_right),
            "{row}, not {truth}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_marked_exact_is_and_the_program_computes_the_same(
        functions in prop::collection::vec(function(), 100 * GROUP),
        flags in prop::sample::select(&["-pie", "-no-pie"][..]),
    ) {
        check(&functions, flags);
    }
}
