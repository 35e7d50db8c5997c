//! Conversion of made-up events: the code is assembled from a few lines, and each stack is an array.

mod soak;

use std::process::Command;

use super::Converter;
use super::event::*;
use super::objects::{FileVersion, Objects, Owner};
use super::unwind::{Copied, Registers};
use crate::profile::{Clock, Profile, State};
use crate::symbols::Image;

/// Labels that start with `in_` mark the addresses that the tests need.
const CODE: &str = r#"
    .macro function name
    .type \name, @function
\name: .cfi_startproc
    .endm
    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    function start
    .cfi_undefined rip
    call outer
in_start: hlt
    end start

    function outer
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register rbp
    sub $16, %rsp
    call middle
in_outer: hlt
    end outer

    function middle
    sub $8, %rsp
    .cfi_def_cfa_offset 16
    call leaf
in_middle: hlt
in_middle_after_no_call: hlt
    end middle

    function leaf
    nop
in_leaf: ret
    end leaf

    function calls_assembly
    .cfi_undefined rip
    call undescribed
after_undescribed: call *%rax
after_pointer: call stale
after_stale: call searched
after_searched: hlt
    end calls_assembly

    function stale
    call searched
in_stale: ret
    end stale

    .type undescribed, @function
undescribed:
    push %rbx
in_prologue: sub $16, %rsp
in_undescribed: dec %rdi
    jnz in_undescribed
    add $16, %rsp
    pop %rbx
    ret
    .size undescribed, . - undescribed

    .type searched, @function
searched:
    sub $24, %rsp
in_searched: jmp *%rax
    .size searched, . - searched

    function blank
    push %rbx
in_blank: pop %rbx
    ret
    call leaf
    end blank

    function context_end
in_context_end: mov %rbx, %rsp
    hlt
    end context_end

    function restorer
in_restorer: mov $15, %rax
    syscall
    end restorer
"#;

const LOADED_AT: u64 = 0x7000_0000;
const SP: u64 = 0x10_0000;
const PROCESS: ProcessKey = ProcessKey(1);
const THREAD: ThreadKey = ThreadKey(1);

struct Program(Vec<u8>);

impl Program {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("code.s"), CODE).unwrap();
        let mut gcc = Command::new("gcc");
        gcc.args(["-shared", "-nostdlib", "-Wl,-z,noexecstack", "code.s", "-o", "code.so"])
            .current_dir(&folder);
        assert!(gcc.status().unwrap().success());
        Self(std::fs::read(folder.path().join("code.so")).unwrap())
    }

    fn at(&self, label: &str) -> u64 {
        use object::{Object, ObjectSymbol};
        LOADED_AT + object::File::parse(&*self.0).unwrap().symbol_by_name(label).unwrap().address()
    }

    /// The words from `leaf`'s return address up to `start`'s, which lie at `sp`, and `outer`'s `rbp`.
    fn stack(&self, sp: u64) -> (Vec<u64>, u64) {
        (vec![self.at("in_middle"), 0, self.at("in_outer"), 0, 0, 0, self.at("in_start")], sp + 5 * 8)
    }

    /// The profile of one thread, whose events `feed` gives.
    fn convert(&self, cpu: f64, feed: impl FnOnce(&mut Converter)) -> Profile {
        let mut objects = Objects::new();
        let image = Image::from_bytes("code.so", self.0.clone()).ok();
        let object = objects.add("code.so".into(), image, FileVersion::default(), Owner::Program);
        let mut converter = Converter::new(&mut objects, Clock::Cpu);
        converter.start_process(
            PROCESS,
            ProcessStart { pid: 7, name: "code".into(), entry: RunAddr(self.at("start")) },
        );
        let addresses = RunAddr(LOADED_AT)..RunAddr(LOADED_AT + self.0.len() as u64);
        converter
            .map(PROCESS, &Mapping { addresses, offset: 0, object, moment: Moment::Epoch(0), id: Some(1) });
        converter
            .start_thread(THREAD, ThreadStart { process: PROCESS, tid: 7, role: 0, ticks_cover_clock: true });
        feed(&mut converter);
        converter
            .end_thread(THREAD, ThreadEnd { name: "code".into(), cpu: CpuTime::Final(cpu), lifetime: cpu });
        let (period_ns, tick_ns) = (4_000_000, 4_000_000);
        converter
            .finish(RunEnd {
                program: None,
                cpu_seconds: cpu,
                period_ns,
                tick_ns,
                sees_queueing: true,
                lost_samples: 0,
                notes: Vec::new(),
            })
            .profile
    }

    /// The functions of a stack at `SP`, innermost first, and then "cut" if it is.
    fn unwind(&self, pc: &str, fp: Option<u64>, words: &[u64]) -> String {
        let profile = self.convert(0.004, |converter| tick(converter, self.at(pc), fp, words));
        let sample = profile.samples[0];
        let names = profile.frames(sample.stack).map(|frame| &*profile[profile[frame].function].name);
        names.chain(sample.cut.then_some("cut")).collect::<Vec<_>>().join(" ")
    }
}

fn tick(converter: &mut Converter, pc: u64, fp: Option<u64>, words: &[u64]) {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    let snapshot = Snapshot {
        registers: Registers::new(pc, SP).with_fp(fp),
        memory: &mut Copied(vec![(SP, &bytes)]),
        moment: Moment::Epoch(0),
    };
    let stack = converter.unwind(PROCESS, snapshot, |_| Vec::new()).unwrap();
    let spent = Spent::In { stack, copying: 0.0, kernel: 0.0 };
    converter.sample(
        THREAD,
        Sample { source: Source::Tick, spent, at: 0.004, seconds: 0.004, count: 1, cpu_clock: None },
    );
}

#[test]
fn tables_lead_to_the_root() {
    let program = Program::new();
    let (words, fp) = program.stack(SP);
    assert_eq!(program.unwind("in_leaf", Some(fp), &words), "leaf middle outer start");
}

#[test]
fn a_stack_that_was_copied_in_part_is_cut() {
    let program = Program::new();
    let (words, fp) = program.stack(SP);
    assert_eq!(program.unwind("in_leaf", Some(fp), &words[..4]), "leaf middle outer cut");
}

#[test]
fn an_address_that_follows_no_call_is_no_caller() {
    let program = Program::new();
    let (mut words, fp) = program.stack(SP);
    words[0] = program.at("in_middle_after_no_call");
    assert_eq!(program.unwind("in_leaf", Some(fp), &words), "leaf cut");
}

#[test]
fn a_blocked_thread_is_unwound_past_stale_return_addresses_in_its_locals() {
    let program = Program::new();
    let (mut words, _) = program.stack(SP);
    words[4] = program.at("in_middle");
    assert_eq!(program.unwind("in_leaf", None, &words), "leaf middle outer start");
}

#[test]
fn a_zero_is_no_root() {
    let program = Program::new();
    assert_eq!(program.unwind("in_leaf", Some(0), &[0, 0]), "leaf cut");
}

#[test]
fn code_without_tables_is_left_as_its_epilogue_would_leave_it() {
    let program = Program::new();
    let (stale, caller) = (program.at("in_middle"), program.at("after_pointer"));
    assert_eq!(
        program.unwind("in_undescribed", None, &[stale, stale, 0, caller]),
        "undescribed calls_assembly"
    );
    assert_eq!(program.unwind("in_prologue", None, &[stale, caller]), "undescribed calls_assembly");
    assert_eq!(program.unwind("in_blank", None, &[stale, caller]), "blank calls_assembly");
}

#[test]
fn a_call_that_went_elsewhere_is_no_caller() {
    let program = Program::new();
    assert_eq!(program.unwind("in_prologue", None, &[0, program.at("after_stale")]), "undescribed cut");
}

#[test]
fn a_search_passes_over_the_remains_of_old_calls() {
    let program = Program::new();
    let [old, direct, indirect] =
        ["in_stale", "after_searched", "after_pointer"].map(|label| program.at(label));
    assert_eq!(program.unwind("in_searched", None, &[indirect, 0, old, direct]), "searched calls_assembly");
    assert_eq!(program.unwind("in_searched", None, &[0, old, 0, indirect]), "searched cut");
}

#[test]
fn a_coroutine_ends_at_its_made_up_return_address_though_a_call_precedes_that() {
    let program = Program::new();
    let words = [program.at("in_context_end"), 0, program.at("after_pointer")];
    assert_eq!(program.unwind("in_leaf", Some(0), &words), "leaf");
}

#[test]
fn a_signal_frame_leads_to_the_interrupted_code() {
    const CONTEXT_WORDS: usize = 32;
    let program = Program::new();
    let interrupted_sp = SP + 8 * (1 + CONTEXT_WORDS as u64);
    let (interrupted, fp) = program.stack(interrupted_sp);
    let mut context = [0; CONTEXT_WORDS];
    (context[5 + 10], context[5 + 15], context[5 + 16]) = (fp, interrupted_sp, program.at("leaf"));
    let words = [&[program.at("in_restorer")], &context[..], &interrupted].concat();
    assert_eq!(program.unwind("in_leaf", Some(0), &words), "leaf restorer leaf middle outer start");
}

#[test]
fn samples_are_scaled_to_the_clock_and_arcs_are_named() {
    let program = Program::new();
    let (words, fp) = program.stack(SP);
    let mapped = |label| MappedAddr { address: RunAddr(program.at(label)), mapping: Some(1) };
    let profile = program.convert(0.012, |converter| {
        tick(converter, program.at("in_leaf"), Some(fp), &words);
        tick(converter, program.at("in_leaf"), Some(fp), &words);
        converter.arc(
            THREAD,
            Arc { site: mapped("in_middle"), hook: mapped("in_leaf"), function: None, count: 9 },
        );
    });
    let (sample, call) = (profile.samples[0], profile.calls[0]);
    assert_eq!((sample.state, sample.count, sample.seconds), (State::User, 2.0, 0.012));
    let caller = profile[call.site.unwrap()].function;
    assert_eq!((&*profile[caller].name, &*profile[call.callee].name, call.count), ("middle", "leaf", 9));
}
