//! What every test suite needs: a scratch folder in which to build programs and run arcprof.

// Each suite compiles its own copy of this module and uses a part of it.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const ARCPROF: &str = env!("CARGO_BIN_EXE_arcprof");

/// A path within the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// What a finished command left.
#[derive(Debug)]
pub struct Outcome {
    /// The exit status, or minus the signal that killed the command.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        use std::os::unix::process::ExitStatusExt;
        let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Self {
            status: output.status.code().unwrap_or_else(|| -output.status.signal().unwrap()),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} in stderr:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }
}

/// A folder that is removed when dropped.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A scratch folder with copies of the project's files; a folder stands for the files in it.
    pub fn with(sources: &[&str]) -> Self {
        let scratch = Self::new();
        for source in sources.iter().map(|source| project(source)) {
            let files = match source.read_dir() {
                Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
                Err(_) => vec![source],
            };
            for file in files {
                std::fs::copy(&file, scratch.dir().join(file.file_name().unwrap())).unwrap();
            }
        }
        scratch
    }

    pub fn dir(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// A command that runs in the folder, with no input.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.dir()).stdin(Stdio::null());
        // Plans of test programs do not belong in the user's cache.
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.env_remove("GMON_OUT_PREFIX").env_remove("COLUMNS").env_remove("NO_COLOR");
        command
    }

    /// Runs a shell command, in which `$ARCPROF` is the program under test.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Outcome {
        Outcome::of(self.command("sh").env("ARCPROF", ARCPROF).args(["-c", script]))
    }

    #[track_caller]
    pub fn arcprof(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(ARCPROF).args(arguments))
    }

    /// The output of `arcprof report --format json` with further arguments.
    #[track_caller]
    pub fn report(&self, arguments: &[&str]) -> Value {
        self.arcprof(&[&["report", "--format", "json"], arguments].concat()).json()
    }
}

/// The one row of a JSON report's `functions` that has this name.
#[track_caller]
pub fn function<'a>(report: &'a Value, name: &str) -> &'a Value {
    let rows = report["functions"].as_array().unwrap();
    match rows.iter().filter(|row| row["name"] == name).collect::<Vec<_>>()[..] {
        [row] => row,
        ref found => panic!("{} functions are called {name} in {report:#}", found.len()),
    }
}

/// The codes of a JSON report's findings.
pub fn findings(report: &Value) -> Vec<&str> {
    report["diagnostics"].as_array().unwrap().iter().map(|row| row["code"].as_str().unwrap()).collect()
}
