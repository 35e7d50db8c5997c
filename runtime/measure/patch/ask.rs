//! Asking the recorder what to do with a module.

use core::ffi::CStr;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use crate::protocol::office::{self, Desk, OFFICE_BYTES, verdict};
use crate::system::session::Session;
use crate::system::sys::{self, File, syscall};

/// A plan, as the recorder has handed it out.
#[derive(Clone, Copy)]
pub struct Grant {
    pub number: usize,
    /// Its place in the file of plans.
    pub offset: usize,
    pub bytes: usize,
    pub first_counter: usize,
}

#[derive(Clone, Copy)]
pub enum Answer {
    LeaveAlone,
    Patch(Grant),
    TakesGs,
}

/// The file of plans, open for as long as one batch of modules takes.
pub struct Office<'a> {
    session: &'a Session,
    pub file: File,
    shared: &'a office::Office,
}

impl<'a> Office<'a> {
    pub fn open(session: &'a Session) -> Option<Self> {
        // Once the recorder is gone, its path may lead to some other process's file.
        let file = File::open(session.plans_path(), File::READ_WRITE).filter(|_| session.is_recording())?;
        // SAFETY: the mapping lasts as long as `self`, and any bytes are valid atomics.
        let shared = unsafe { file.map_shared(0, OFFICE_BYTES)?.cast().as_ref() };
        Some(Self { session, file, shared })
    }

    /// Waits while the recorder plans, which can take seconds.
    pub fn ask(&self, path: &CStr) -> Answer {
        let Some(desk) = self.take_desk() else { return Answer::LeaveAlone };
        let file = sys::status(path).unwrap_or_default();
        desk.inode.store(file.inode, Relaxed);
        desk.modified_ns.store(file.modified_ns, Relaxed);
        desk.path.iter().zip(path.to_bytes_with_nul()).for_each(|(to, &byte)| to.store(byte, Relaxed));
        desk.verdict.store(verdict::AWAITED, Release);
        self.shared.bell.fetch_add(1, Release);
        futex(&self.shared.bell, WAKE, 1);
        while desk.verdict.load(Acquire) == verdict::AWAITED && self.session.is_recording() {
            futex(&desk.verdict, WAIT, verdict::AWAITED);
        }
        let answer = match desk.verdict.load(Acquire) {
            verdict::PATCH => {
                let words = [&desk.number, &desk.offset, &desk.bytes, &desk.first_counter];
                let [number, offset, bytes, first_counter] = words.map(|word| word.load(Relaxed) as usize);
                Answer::Patch(Grant { number, offset, bytes, first_counter })
            }
            verdict::TAKES_GS => Answer::TakesGs,
            // The recorder may yet write to it, so it frees the desk itself once this process is gone.
            verdict::AWAITED => return Answer::LeaveAlone,
            _ => Answer::LeaveAlone,
        };
        desk.holder.store(0, Release);
        answer
    }

    fn take_desk(&self) -> Option<&Desk> {
        let pid = sys::pid();
        while self.session.is_recording() {
            let mut desks = self.shared.desks.iter();
            if let Some(desk) =
                desks.find(|desk| desk.holder.compare_exchange(0, pid, AcqRel, Relaxed).is_ok())
            {
                return Some(desk);
            }
            sys::sleep_a_millisecond();
        }
        None
    }

    /// `outcome` is one of `office::outcome`.
    pub fn report(&self, number: usize, outcome: u32) {
        self.shared.outcomes.get(number).inspect(|known| _ = known.fetch_or(outcome, Release));
    }

    pub fn report_unwatched_loader(&self) {
        self.shared.unwatched_loaders.fetch_add(1, Release);
    }
}

impl Drop for Office<'_> {
    fn drop(&mut self) {
        // SAFETY: every reference into the mapping borrows `self`.
        unsafe { sys::unmap((&raw const *self.shared).addr(), OFFICE_BYTES) };
    }
}

const WAIT: usize = 0;
const WAKE: usize = 1;

/// A wait ends after a tenth of a second at most.
fn futex(word: &AtomicU32, operation: usize, value: u32) {
    let patience = [0u64, 100_000_000];
    // SAFETY: the word is valid, and `patience` has the layout of a `timespec`.
    let _ = unsafe { syscall!(FUTEX, word.as_ptr(), operation, value, &raw const patience) };
}
