//! Answering the runtime's questions about modules. A process waits for each answer, so this has a thread
//! of its own, which the runtime wakes.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use rustix::thread::futex;

use super::cache::Cache;
use super::scope::Scope;
use crate::capture::PlanningProgress;
use crate::capture::files::open_regular;
use crate::code::patch::{self, Plan, Refusal};
use crate::convert::objects::FileVersion;
use crate::protocol::ALIGNMENT;
use crate::protocol::office::{Desk, MAX_PLANS, OFFICE_BYTES, Office, verdict};
use crate::sys::map;

/// What has been decided about one file.
#[derive(Clone)]
pub struct Decision {
    pub path: PathBuf,
    pub version: FileVersion,
    pub verdict: Verdict,
    /// How long a process had to wait for it.
    pub wait: Duration,
}

#[derive(Clone)]
pub enum Verdict {
    OutOfScope,
    Patch(Grant),
    Refused(Refusal),
    /// It has been deleted or replaced, or may not be read.
    Unreadable,
    /// The counters, or the file of plans, are used up.
    NoRoom,
}

/// A plan, and the room that it has been given.
#[derive(Clone)]
pub struct Grant {
    pub plan: Arc<Plan>,
    pub number: usize,
    /// Its place in the file of plans.
    pub offset: u64,
    pub first_counter: u64,
}

pub struct Clerk {
    scope: Scope,
    cache: Cache,
    progress: fn() -> PlanningProgress,
    file: File,
    counter_bytes: u64,
    /// The number, the offset and the first counter that the next plan will get.
    next: (usize, u64, u64),
    verdicts: FxHashMap<(PathBuf, FileVersion), Verdict>,
    decisions: mpsc::Sender<Decision>,
}

impl Clerk {
    /// Plans go into `file`, and word of every decision to `decisions`.
    pub fn new(
        scope: Scope,
        progress: fn() -> PlanningProgress,
        file: File,
        counter_bytes: u64,
        decisions: mpsc::Sender<Decision>,
    ) -> Self {
        /// An entry's name is its key while the multiplier is wiped, and a key of 0 would find an unused counter.
        const FIRST_COUNTER: u64 = 64;
        let (cache, next) = (Cache::new(), (0, OFFICE_BYTES as u64, FIRST_COUNTER));
        Self { scope, cache, progress, file, counter_bytes, next, verdicts: FxHashMap::default(), decisions }
    }

    /// Plans the program before it starts, so that its run does not include the wait.
    pub fn prepare_program(&mut self) {
        let path = self.scope.program().to_owned();
        let start = |file: &File| {
            let mut magic = [0; 4];
            file.read_exact_at(&mut magic, 0).ok().map(|()| magic)
        };
        if let Some((_, version)) =
            open_regular(&path).filter(|(file, _)| start(file) == Some(object::elf::ELFMAG))
        {
            self.decide(&path, version, None);
        }
    }

    pub fn serve(mut self, office: &Office, is_closed: &AtomicBool) {
        const PATIENCE: futex::Timespec = futex::Timespec { tv_sec: 1, tv_nsec: 0 };
        loop {
            let rung = office.bell.load(Acquire);
            if is_closed.load(Acquire) {
                return self.cache.trim();
            }
            office.desks.iter().for_each(|desk| self.attend(desk));
            let _ = futex::wait(&office.bell, futex::Flags::empty(), rung, Some(&PATIENCE));
        }
    }

    fn attend(&mut self, desk: &Desk) {
        if desk.verdict.load(Acquire) != verdict::AWAITED {
            let holder = desk.holder.load(Acquire);
            let pid = Pid::from_raw(holder.cast_signed() & i32::MAX);
            if pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH)) {
                let _ = desk.holder.compare_exchange(holder, 0, Release, Relaxed);
            }
            return;
        }
        let path: Vec<u8> =
            desk.path.iter().map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0).collect();
        let version =
            FileVersion { inode: desk.inode.load(Relaxed), modified_ns: desk.modified_ns.load(Relaxed) };
        let answer = match self.decide(Path::new(OsStr::from_bytes(&path)), version, Some(Instant::now())) {
            Verdict::Patch(grant) => {
                desk.number.store(grant.number as u64, Relaxed);
                desk.offset.store(grant.offset, Relaxed);
                desk.bytes.store(grant.plan.for_runtime().len() as u64, Relaxed);
                desk.first_counter.store(grant.first_counter, Relaxed);
                verdict::PATCH
            }
            Verdict::Refused(Refusal::TakesGs | Refusal::TakesThreadPointer) => verdict::TAKES_GS,
            _ => verdict::LEAVE_ALONE,
        };
        desk.verdict.store(answer, Release);
        let _ = futex::wake(&desk.verdict, futex::Flags::empty(), 1);
    }

    /// `asked` is when a process began to wait, if one does.
    fn decide(&mut self, path: &Path, version: FileVersion, asked: Option<Instant>) -> Verdict {
        if let Some(known) = self.verdicts.get(&(path.to_owned(), version)) {
            return known.clone();
        }
        let verdict = self.judge(path, version);
        self.verdicts.insert((path.to_owned(), version), verdict.clone());
        let wait = asked.map_or(Duration::ZERO, |asked| asked.elapsed());
        let _ =
            self.decisions.send(Decision { path: path.to_owned(), version, verdict: verdict.clone(), wait });
        verdict
    }

    fn judge(&mut self, path: &Path, version: FileVersion) -> Verdict {
        let file = open_regular(path).filter(|&(_, found)| found == version);
        let bytes = file.and_then(|(file, _)| map::read_only(&file).ok());
        let is_runtime = path.as_os_str().as_bytes() == crate::capture::preload::embedded::LIBRARY_IN_MAPS;
        if is_runtime || !self.scope.holds(path) {
            // Wine's ntdll.so makes the system call itself.
            let takes_gs = cfg!(target_arch = "x86_64")
                && (path.ends_with("ntdll.so")
                    || bytes.is_some_and(|bytes| patch::sets_gs_by_import(&bytes)));
            return if takes_gs { Verdict::Refused(Refusal::TakesGs) } else { Verdict::OutOfScope };
        }
        let Some(bytes) = bytes else { return Verdict::Unreadable };
        let (mut progress, name) =
            ((self.progress)(), path.file_name().unwrap_or_default().to_string_lossy());
        match self.cache.plan(&bytes, &mut |done, all| progress(&name, done, all)) {
            Ok(plan) => self.grant(plan).map_or(Verdict::NoRoom, Verdict::Patch),
            Err(refusal) => Verdict::Refused(refusal),
        }
    }

    fn grant(&mut self, plan: Plan) -> Option<Grant> {
        const CACHE_LINE_BYTES: u64 = 64;
        let (number, offset, first_counter) = self.next;
        let counters_end = (first_counter + plan.counter_bytes()).next_multiple_of(CACHE_LINE_BYTES);
        if number == MAX_PLANS || counters_end > self.counter_bytes {
            return None;
        }
        self.file.write_all_at(plan.for_runtime(), offset).ok()?;
        self.next =
            (number + 1, offset + plan.for_runtime().len().next_multiple_of(ALIGNMENT) as u64, counters_end);
        Some(Grant { plan: Arc::new(plan), number, offset, first_counter })
    }
}
