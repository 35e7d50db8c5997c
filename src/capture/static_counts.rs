//! The calls of a static `-pg` program, which its own C library counts and writes to a gmon file.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::program::RELINK;
use crate::error::{Error, Result};
use crate::load;
use crate::profile::merge::Merger;
use crate::profile::{Call, Finding, Profile, ThreadId};

/// Where the program is told to write its file.
pub struct GmonFolder(TempDir);

impl GmonFolder {
    pub fn for_command(command: &mut Command) -> Result<Self> {
        let folder =
            tempfile::tempdir().map_err(|cause| Error::io(&std::env::temp_dir(), "write", &cause))?;
        command.env("GMON_OUT_PREFIX", folder.path().join("gmon"));
        Ok(Self(folder))
    }

    /// A forked child's file repeats all that came before the fork, so only the first process's is used.
    fn file(&self, pid: u32) -> Option<PathBuf> {
        Some(self.0.path().join(format!("gmon.{pid}"))).filter(|file| file.exists())
    }

    /// The file as a whole profile, for a system that has no perf events.
    pub fn profile(&self, program: &Path, pid: u32) -> Result<Profile> {
        let cause = "this static program did not reach `exit`, so it wrote no gmon.out";
        let file =
            self.file(pid).ok_or_else(|| Error::in_file(program, format_args!("{cause}; {RELINK}")))?;
        let mut profile = load::load(&[program.to_owned(), file], |_, _| {})?;
        let evidence = "The program is static and lacks arcprof's runtime, and perf events are refused, so this \
                        profile comes from the gmon.out that its first process wrote, and totals are estimates.";
        let cure = format!("For measured ones, {RELINK}.");
        profile.runs[0].notes.push(Finding::advice("static-gmon-fallback", evidence).cure(cure));
        Ok(profile)
    }

    /// Adds the file's calls to a recording of the same run, under its first thread. Its samples are not used.
    pub fn add_calls(&self, mut recording: Profile, program: &Path, pid: u32) -> Profile {
        let counted = match self.file(pid) {
            _ if !recording.runs[0].coverage.is_whole() => {
                Err("counts the whole run, and not the part that was recorded")
            }
            None => Err("was not written, since the program did not reach `exit`"),
            Some(file) => load::load(&[program.to_owned(), file], |_, _| {}).or(Err("could not be read")),
        };
        match counted {
            Ok(counted) => graft(&recording, counted).unwrap_or(recording),
            Err(why) => {
                let evidence = format!("Calls are unknown: the program is static, and its gmon.out {why}.");
                let cure = format!("To count them, {RELINK}.");
                recording.runs[0].notes.push(Finding::advice("static-calls-unknown", evidence).cure(cure));
                recording
            }
        }
    }
}

fn graft(recording: &Profile, counted: Profile) -> Option<Profile> {
    let counts = Profile { origin: recording.origin, clock: recording.clock, samples: Vec::new(), ..counted };
    let mut merger = Merger::new(recording.origin, recording.clock);
    merger.add(recording.clone()).and_then(|()| merger.add(counts)).ok()?;
    let mut sum = merger.finish();
    sum.runs.truncate(1);
    sum.processes.truncate(recording.processes.len());
    sum.threads.truncate(recording.threads.len());
    sum.calls.iter_mut().for_each(|call| *call = Call { thread: ThreadId(0), ..*call });
    if sum.threads.iter().filter(|thread| thread.process == sum.threads[0].process).count() > 1 {
        let evidence = "The program is static, so its C library counted the calls, and that loses some when threads \
                        run at once. All are listed under the first thread; times are not affected.";
        sum.runs[0]
            .notes
            .push(Finding::fault("gmon-threads", evidence).cure(format!("For exact counts, {RELINK}.")));
    }
    Some(sum)
}
