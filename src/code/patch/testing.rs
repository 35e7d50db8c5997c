//! What the tests of both planners need: files to plan, whole or damaged.

use std::process::Command;

use object::{Object, ObjectSection};
use proptest::prelude::*;

use super::{Refusal, plan, soundness};

pub fn build(compiler: &str, extension: &str, source: &str, flags: &[&str]) -> Vec<u8> {
    let (folder, name) = (tempfile::tempdir().unwrap(), format!("code.{extension}"));
    std::fs::write(folder.path().join(&name), source).unwrap();
    let mut gcc = Command::new(compiler);
    gcc.args(["-O2", "-Wl,-z,noexecstack", &name, "-o", "code"]).args(flags).current_dir(&folder);
    let output = gcc.output().unwrap();
    assert!(output.status.success(), "{source}\n{}", String::from_utf8_lossy(&output.stderr));
    std::fs::read(folder.path().join("code")).unwrap()
}

pub fn checked_plan(file: &[u8]) -> Result<Vec<u8>, Refusal> {
    plan(file, &mut |_, _| {}).inspect(|plan| soundness::check(file, plan))
}

/// A library of exported functions. Each is a name and its instructions, and has padding behind it.
pub fn library(compiler: &str, functions: &[(&str, &str)], flags: &[&str]) -> Vec<u8> {
    let function = |(name, body): &(&str, &str)| {
        format!(
            ".globl {name}; .protected {name}; .type {name}, @function\n{name}: .cfi_startproc; {body}\n\
             .cfi_endproc; .size {name}, . - {name}; .p2align 5\n"
        )
    };
    let source: String = functions.iter().map(function).collect();
    build(compiler, "s", &source, &[&["-shared", "-nostdlib"], flags].concat())
}

/// The name of a section, and bytes to put in it.
pub type Damage = (&'static str, Vec<(prop::sample::Index, u8)>);

pub fn damages() -> impl Strategy<Value = Damage> {
    const SECTIONS: &[&str] = &[".text", ".text", ".eh_frame", ".symtab", ".rela.plt", ".plt", "the file"];
    (prop::sample::select(SECTIONS), prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..40))
}

pub fn damaged(file: &[u8], (section, changes): Damage) -> Vec<u8> {
    let range = object::File::parse(file).unwrap().section_by_name(section).and_then(|it| it.file_range());
    let (start, length) = range.map_or((0, file.len()), |(start, length)| (start as usize, length as usize));
    let mut file = file.to_vec();
    for (place, byte) in changes {
        file[start + place.index(length)] = byte;
    }
    file
}
