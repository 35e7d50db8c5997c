//! The recorder's part in `--count`: handing plans to the runtime, and saying what became of them.
//!
//! The `clerk` answers each process's questions, by the `scope` and from the `cache`. `counts` reads
//! what a thread has counted, and `omissions` puts into words what was left alone.

mod cache;
mod clerk;
mod counts;
mod omissions;
mod scope;

use std::cell::RefCell;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use rustix::fs::SealFlags;
use rustix::process::{Resource, getrlimit};
use rustix::thread::futex;

use self::clerk::{Clerk, Decision, Verdict};
pub use self::counts::counts;
use self::scope::Scope;
use super::embedded::{self, MemoryFile, no_shared_memory};
use super::session::{self, Session};
use crate::capture::Counting;
use crate::capture::files::Files;
use crate::convert::objects::{FileVersion, Objects};
use crate::convert::patched::{Extent, Patch};
use crate::error::Result;
use crate::profile::{Ending, Finding};
use crate::protocol::office::outcome;
use crate::sys::recording::SharedOffice;

const PLANS_NAME: &str = "arcprof-plans";
/// How the kernel lists the stubs.
pub const PLANS_IN_MAPS: &[u8] = b"/memfd:arcprof-plans (deleted)";

/// Serves all the runs of one command, so that each module is planned once.
pub struct Patcher {
    counting: Counting,
    memory: MemoryFile,
    office: Arc<SharedOffice>,
    is_closed: Arc<AtomicBool>,
    clerk: Option<JoinHandle<()>>,
    news: mpsc::Receiver<Decision>,
    decisions: RefCell<Vec<Decision>>,
}

impl Patcher {
    pub fn new(counting: &Counting, program: &Path) -> Result<Self> {
        /// The file is sparse. This is more than the plans that fit in the counters can take.
        const MOST_BYTES: u64 = 16 << 30;
        let bytes = getrlimit(Resource::Fsize).current.map_or(MOST_BYTES, |limit| limit.min(MOST_BYTES));
        let memory = MemoryFile::create(PLANS_NAME, SealFlags::empty(), |file| file.set_len(bytes))?;
        let office = Arc::new(SharedOffice::map(&memory.file).map_err(no_shared_memory)?);
        let (file, (sender, news)) = (memory.file.try_clone().map_err(no_shared_memory)?, mpsc::channel());
        let counter_bytes = session::counter_bytes().map_err(no_shared_memory)?;
        let mut clerk =
            Clerk::new(Scope::new(counting, program), counting.progress, file, counter_bytes, sender);
        clerk.prepare_program();
        let is_closed = Arc::new(AtomicBool::new(false));
        let shared = (office.clone(), is_closed.clone());
        let clerk = std::thread::Builder::new()
            .spawn(move || clerk.serve(&shared.0, &shared.1))
            .map_err(no_shared_memory)?;
        Ok(Self {
            counting: counting.clone(),
            memory,
            office,
            is_closed,
            clerk: Some(clerk),
            news,
            decisions: RefCell::default(),
        })
    }

    /// The finding for a Go program that the runtime is not in.
    pub fn go_left_alone(path: &Path) -> Option<Finding> {
        let verdict = Verdict::Refused(crate::code::patch::Refusal::Go);
        let decision = Decision {
            path: path.to_owned(),
            version: FileVersion::default(),
            verdict,
            wait: Duration::ZERO,
        };
        omissions::finding(omissions::left_alone([(&decision, 0)].into_iter()))
    }

    /// Where the runtime finds the file of plans.
    pub fn path(&self) -> &str {
        &self.memory.path
    }

    /// Tells the converter of the plans that have been handed out since the last call.
    pub fn catch_up(&self, files: &mut Files, objects: &mut Objects) {
        for decision in self.news.try_iter() {
            if let Verdict::Patch(grant) = &decision.verdict {
                let object =
                    files.open_named(objects, decision.path.as_os_str().as_bytes(), decision.version);
                let runtime = files.open_named(objects, embedded::LIBRARY_IN_MAPS, FileVersion::default());
                let (plan, stubs_offset, first_counter) =
                    (grant.plan.clone(), grant.offset, grant.first_counter);
                objects.add_patch(
                    Patch { object, plan, stubs_offset, first_counter, extent: Extent::Nowhere },
                    runtime,
                );
            }
            self.decisions.borrow_mut().push(decision);
        }
    }

    /// How long processes have waited for plans since this was last asked. That is no idleness of theirs.
    pub fn take_waiting_time(&self) -> Duration {
        self.decisions.borrow_mut().iter_mut().map(|decision| std::mem::take(&mut decision.wait)).sum()
    }

    /// Ends a run: tells the converter where each plan was applied, and returns what was left alone.
    pub fn end_run(&self, session: &Session, objects: &mut Objects, ending: Option<Ending>) -> Vec<Finding> {
        let decisions = self.decisions.borrow();
        let has_missed_loadings = session.header().loadings_missed.load(Relaxed) > 0;
        let outcomes_of = |decision: &Decision| match &decision.verdict {
            Verdict::Patch(grant) => {
                let outcomes = self.office.outcomes[grant.number].swap(0, AcqRel);
                let extent = match outcomes {
                    _ if outcomes & outcome::APPLIED == 0 => Extent::Nowhere,
                    outcome::APPLIED if !has_missed_loadings => Extent::Everywhere,
                    _ => Extent::Somewhere,
                };
                objects.patches.set_extent(grant.first_counter, extent);
                outcomes
            }
            _ => 0,
        };
        let outcomes: Vec<u32> = decisions.iter().map(outcomes_of).collect();
        let is_patched = outcomes.iter().any(|outcomes| outcomes & outcome::APPLIED != 0);
        let mut omitted = omissions::left_alone(decisions.iter().zip(outcomes));
        omitted.extend(has_missed_loadings.then(omissions::loadings_missed));
        let is_unwatched = self.office.unwatched_loaders.swap(0, AcqRel) > 0;
        omitted.extend((is_unwatched && is_patched).then(omissions::loader_unwatched));
        omitted.extend((omitted.is_empty() && !is_patched).then(omissions::nothing_in_scope));
        let failure = ending.filter(|_| is_patched).and_then(omissions::failure);
        [failure, omissions::finding(omitted), omissions::unmatched(&self.counting, &decisions)]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl Drop for Patcher {
    fn drop(&mut self) {
        self.is_closed.store(true, Release);
        self.office.bell.fetch_add(1, Release);
        let _ = futex::wake(&self.office.bell, futex::Flags::empty(), 1);
        let _ = self.clerk.take().map(JoinHandle::join);
    }
}
