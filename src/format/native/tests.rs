use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::profile::simulation::Program;
use crate::profile::*;

proptest! {
    #![proptest_config(arbitrary::seeded(128))]

    #[test]
    fn writing_then_reading_changes_nothing(profile in arbitrary::profile(), is_gmon: bool) {
        let gmon = || Profile { origin: Origin::Gmon, clock: Clock::Cpu, unit: "cycles".into(), ..profile.clone() };
        let profile = if is_gmon { gmon() } else { profile };
        prop_assert_eq!(decode(&encode(&profile)), Ok(profile));
    }

    #[test]
    fn every_truncation_is_called_cut_off(profile in arbitrary::profile()) {
        let file = encode(&profile);
        for length in 0..file.len() {
            prop_assert_eq!(decode(&file[..length]), Err(DecodeError::CutOff(length)));
        }
    }

    #[test]
    fn a_flipped_bit_never_gives_another_profile(profile in arbitrary::profile(), bits: [Index; 16]) {
        for bit in bits {
            let mut file = encode(&profile);
            let bit = bit.index(8 * file.len());
            file[bit / 8] ^= 1 << (bit % 8);
            // The time and system in gzip's header are not checked, and mean nothing.
            prop_assert!(decode(&file).ok().is_none_or(|read| read == profile));
        }
    }
}

fn small() -> Profile {
    let mut program = Program::new(&["f", "g"]);
    let thread = program.run(None);
    program.sample(thread, &[0, 1], 3.0, 0.012);
    program.calls(thread, 1, 5);
    program.finish()
}

fn refusal(change: impl FnOnce(&mut Profile)) -> String {
    let mut profile = small();
    change(&mut profile);
    decode_body(encode_body(&profile)).unwrap_err().to_string()
}

#[test]
fn indices_out_of_range_are_refused() {
    let line = |file, line| Some(SourceLine { file: FileId(file), line });
    type Change<'a> = &'a dyn Fn(&mut Profile);
    let cases: [(&str, Change); 13] = [
        ("processes", &|it| it.processes[0].run.0 = 1),
        ("processes", &|it| it.processes[0].executable = Some(ModuleId(1))),
        ("threads", &|it| it.threads[0].process.0 = 1),
        ("functions", &|it| it.functions[0].module.0 = 1),
        ("functions", &|it| it.functions[0].start = line(0, 1)),
        ("locations", &|it| it.locations[0].function.0 = 2),
        ("locations", &|it| it.locations[0].inlined.push(Inlined { function: FunctionId(2), line: None })),
        ("stacks", &|it| it.stacks[0].location.0 = 2),
        ("sample rows", &|it| it.samples[0].thread.0 = 1),
        ("sample rows", &|it| it.samples[0].stack.0 = 2),
        ("call rows", &|it| it.calls[0].thread.0 = 1),
        ("call rows", &|it| it.calls[0].site = Some(LocationId(2))),
        ("call rows", &|it| it.calls[0].callee.0 = 2),
    ];
    for (table, change) in cases {
        assert!(refusal(change).contains(&format!("row 0 of its {table}")), "{table}");
    }
}

#[test]
fn amounts_that_would_poison_a_sum_are_refused() {
    for bad in [f64::NAN, f64::INFINITY, -1.0, 1e300, 1e-300] {
        assert!(refusal(|it| it.samples[0].seconds = bad).contains("sample rows"));
        assert!(refusal(|it| it.samples[0].count = bad).contains("sample rows"));
        assert!(refusal(|it| it.runs[0].wall_seconds = Some(bad)).contains("runs"));
        assert!(refusal(|it| it.runs[0].rate = bad).contains("runs"));
    }
}

#[test]
fn spans_that_would_poison_a_range_are_refused() {
    for (start, end, weight) in [(5, 5, 1), (0, 9, 0), (0, u64::MAX, u64::MAX), (1 << 53, 1 << 54, 1)] {
        let span =
            |it: &Profile| crate::profile::timeline::Span { of: it.samples[0].key(), start, end, weight };
        assert!(refusal(|it| it.timeline = vec![span(it)]).contains("spans of time"));
    }
}

#[test]
fn a_stack_cannot_be_its_own_caller() {
    let mut profile = small();
    profile.stacks[0].parent = Some(StackId(1));
    assert_eq!(profile.validate(), Err(Invalid::Row { table: "stacks", row: 0 }));
    let mut message = write::profile(&small());
    message.stacks.parent_distance = vec![1, 1].into();
    assert_eq!(decode_body(message.encode_to_vec()), Err(damaged("a stack has no parent")));
}

#[test]
fn the_header_tells_what_is_wrong() {
    let with = |offset: usize, bytes: &[u8]| {
        let mut file = encode(&small());
        file[offset..][..bytes.len()].copy_from_slice(bytes);
        decode(&file).unwrap_err()
    };
    assert_eq!(with(0, b"gmon"), DecodeError::WrongKind);
    assert_eq!(with(8, &[2]), DecodeError::Newer(2));
    assert_eq!(with(20, &(MAX_BYTES + 1).to_le_bytes()), DecodeError::TooLarge(MAX_BYTES + 1));
    assert!(with(20, &[5, 0]).to_string().contains("not of the size"));
    assert!(decode(&encode(&small()).repeat(2)).unwrap_err().to_string().contains("arcprof merge"));
}

#[test]
fn a_false_row_count_is_refused_without_room_being_made_for_it() {
    let with_rows = |rows| {
        let mut message = write::profile(&small());
        message.samples.rows = rows;
        decode_body(message.encode_to_vec()).unwrap_err().to_string()
    };
    assert!(with_rows(limits::SAMPLES.most).contains("shorter than its table"));
    assert!(with_rows(limits::SAMPLES.most + 1).contains("over the limit of 50000000"));
    assert!(with_rows(u64::MAX).contains("out of all proportion"));
}

/// The file as a writer that does not pad would leave it.
fn unpadded(profile: &Profile) -> Vec<u8> {
    let file = encode(profile);
    let mut gzip = GzDecoder::new(&file[HEADER_BYTES..]);
    std::io::copy(&mut gzip, &mut std::io::sink()).unwrap();
    let mut file = file[..file.len() - gzip.into_inner().len()].to_vec();
    let stored = (file.len() - HEADER_BYTES) as u64;
    file[12..20].copy_from_slice(&stored.to_le_bytes());
    file
}

fn chain(depth: u32) -> Profile {
    let frame = |at: u32| Stack { parent: at.checked_sub(1).map(StackId), location: LocationId(at % 2) };
    Profile { stacks: (0..depth).map(frame).collect(), ..small() }
}

#[test]
fn a_small_file_cannot_stand_for_a_vast_job() {
    let mut claims_a_large_body = encode(&small());
    claims_a_large_body[20..28].copy_from_slice(&MAX_BYTES.to_le_bytes());
    assert_eq!(decode(&claims_a_large_body), Err(DecodeError::TooDense));

    let many_rows = Profile { functions: vec![small().functions[0].clone(); 600_000], ..small() };
    let mut much_inlining = chain(4000);
    much_inlining.locations[0].inlined = vec![Inlined { function: FunctionId(0), line: None }; 2000];
    let mut long_name = chain(10_000);
    long_name.functions[0].name = "x".repeat(60_000);
    let mut many_deep_runs = chain(6000);
    for run in 1..6000 {
        let profile = &mut many_deep_runs;
        profile.runs.push(Run::default());
        profile.processes.push(Process { run: RunId(run), ..profile.processes[0].clone() });
        profile.threads.push(Thread { process: ProcessId(run), ..profile.threads[0].clone() });
        profile.samples.push(Sample { thread: ThreadId(run), stack: StackId(5999), ..profile.samples[0] });
    }
    for profile in [&many_rows, &much_inlining, &long_name, &many_deep_runs] {
        assert_eq!(decode(&unpadded(profile)).err(), Some(DecodeError::TooDense));
    }
    assert!(decode(&encode(&much_inlining)) == Ok(much_inlining), "what arcprof writes, it reads");
}

#[test]
fn a_name_has_a_greatest_length() {
    let long = || "x".repeat(65_537);
    assert!(refusal(|it| it.functions[0].name = long()).contains("65537 bytes in one name"));
    assert!(refusal(|it| it.modules[0].path = long()).contains("65537 bytes in one name"));
}

#[test]
fn fields_from_a_later_writer_are_passed_over() {
    let unknown_field = [0xfa, 0x07, 3, b'n', b'e', b'w'];
    assert_eq!(decode_body([&encode_body(&small())[..], &unknown_field].concat()), Ok(small()));
    // Field 11 again, which protobuf merges into the table of functions.
    let unknown_column = [&[0x5a, unknown_field.len() as u8][..], &unknown_field].concat();
    assert_eq!(decode_body([encode_body(&small()), unknown_column].concat()), Ok(small()));
}

#[test]
fn depth_is_allowed_to_a_million_and_limited() {
    let deep = chain(1_000_000);
    assert!(decode(&encode(&deep)) == Ok(deep));
    let refusal = chain(limits::DEPTH.most as u32 + 1).validate().unwrap_err();
    assert!(refusal.to_string().contains("4000001 frames in one stack"));
}

/// A new table or column fails this, until a new fixture that holds it is added and named here.
#[test]
fn the_newest_fixture_holds_every_table_and_column() {
    let file = include_bytes!("../../../tests/fixtures/format-1-full.arcprof");
    let mut stored = Vec::new();
    GzDecoder::new(&file[HEADER_BYTES..]).read_to_end(&mut stored).unwrap();
    let written = write::profile(&decode(file).unwrap());
    assert!(written.encode_to_vec() == stored, "the writer's columns are no longer the fixture's");
    let tables = format!("{written:?}");
    assert!(tables.contains("rows: 3,") && !tables.contains("rows: 0,"), "a table is empty");
}
