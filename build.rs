//! Compiles `runtime/` for the target, as a library to preload and as an archive to link.
//!
//! The runtime is no Cargo package, because `cargo package` would leave it out.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=runtime");
    println!("cargo::rerun-if-env-changed=AR");
    println!("cargo::rerun-if-env-changed=ARCPROF_RUNTIME_LINKER");
    println!("cargo::rustc-check-cfg=cfg(analyzer_only)");
    println!("cargo::rustc-env=ARCPROF_LAYOUT={}", layout_hash());
    let target = ["OS", "ENV", "ARCH", "POINTER_WIDTH", "ENDIAN"]
        .map(|part| setting(&format!("CARGO_CFG_TARGET_{part}")));
    if !matches!(
        target.each_ref().map(String::as_str),
        ["linux", "gnu", "x86_64" | "aarch64", "64", "little"]
    ) {
        println!("cargo::rustc-cfg=analyzer_only");
        return;
    }

    let out = setting("OUT_DIR");
    let out = Path::new(&out);
    // Otherwise each atomic is a call to a helper, which would need the C library.
    let flags: &[_] = if target[2] == "aarch64" { &["-Ctarget-feature=-outline-atomics"] } else { &[] };
    link_library(&compile(&out.join("preload"), flags), &out.join("runtime.so"), &target[2]);
    let object = compile(out, &["--cfg=static_link"]);
    let archiver = env::var_os("AR").unwrap_or("ar".into());
    run(Command::new(archiver).arg("crsD").arg(out.join("runtime.a")).arg(&object));
}

/// Ignores RUSTFLAGS and the profile on purpose: the hooks rely on optimised code with no panics,
/// no instrumentation, and no wider vector registers than the ones that they save.
fn compile(folder: &Path, flags: &[&str]) -> PathBuf {
    run(Command::new(setting("RUSTC"))
        .env("ARCPROF_LAYOUT", layout_hash())
        .args(["runtime/lib.rs", "--crate-name=arcprof_runtime", "--edition=2024"])
        .args(["--target", &setting("TARGET")])
        .args([
            "-Copt-level=2",
            "-Cpanic=abort",
            "-Clto=fat",
            "-Ccodegen-units=1",
            "-Cforce-unwind-tables=yes",
        ])
        // Only when it also links does rustc merge the core library into the one object.
        .args(["--crate-type=staticlib", "--emit=obj,link"])
        .args(flags)
        .arg("--out-dir")
        .arg(folder));
    folder.join("arcprof_runtime.o")
}

/// rustc cannot do this, since it passes a version script of its own. No library is named, so that the
/// result asks for no symbol version of the machine that built it. `ARCPROF_RUNTIME_LINKER` names a C
/// compiler for builds whose own linker does not take these flags.
fn link_library(object: &Path, library: &Path, processor: &str) {
    let linker = env::var_os("ARCPROF_RUNTIME_LINKER").or_else(|| env::var_os("RUSTC_LINKER"));
    let mut command = Command::new(linker.unwrap_or("cc".into()));
    command.args(["-shared", "-nostdlib", "-o"]).args([library, object]);
    command.arg("-Wl,-z,now,-z,relro,-z,initfirst,-z,noexecstack,-z,defs,-Bsymbolic");
    command.arg("-Wl,--gc-sections,--strip-debug,--eh-frame-hdr,--build-id");
    if processor == "x86_64" {
        command.arg("-Wl,--version-script=runtime/versions.map");
    }
    run(&mut command);
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo did not set {name}"))
}

/// `protocol::MAGIC`: a hash of the protocol's code, less its comments and white space. It is FNV-1a,
/// because the standard library's hash may change from one compiler to the next.
fn layout_hash() -> String {
    let folder = fs::read_dir("runtime/protocol").expect("cannot list runtime/protocol");
    let mut files: Vec<_> = folder.map(|entry| entry.expect("cannot list runtime/protocol").path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rs"));
    files.sort();
    let text: String =
        files.iter().map(|file| fs::read_to_string(file).expect("cannot read the protocol")).collect();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//")).flat_map(str::bytes);
    let hash = code
        .filter(|byte| !byte.is_ascii_whitespace())
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{hash:x}")
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}
