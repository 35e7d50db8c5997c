//! Telling the recorder which file an address belongs to, while that is still true.
//!
//! The loader's own lists need a lock, so this reads the kernel's, whenever an address turns up
//! outside the code that it knows. A program that crashes just after `dlopen` thus loses no names.

use core::ffi::CStr;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, fence};

use crate::protocol::{Mapping, MapsLine, kind};
use crate::state::ring::Record;
use crate::state::thread::Thread;
use crate::system::maps::{CannotQuery, Maps, Query};
use crate::system::sys::{self, Clock, SignalsBlocked};

/// Goes up whenever code may have been unloaded.
static EPOCH: AtomicU64 = AtomicU64::new(1);
/// The number of threads inside `dlclose`.
static UNLOADING: AtomicUsize = AtomicUsize::new(0);
/// Whether a stack was copied since the last scan. Its callers may be in code not yet announced.
static SAMPLED: AtomicBool = AtomicBool::new(false);

struct Known {
    start: AtomicU64,
    end: AtomicU64,
    id: AtomicU64,
}

/// The code found by the last scan. No one waits for it: a reader that meets a writer
/// scans for itself.
struct Cache {
    /// Odd during a write.
    version: AtomicU64,
    epoch: AtomicU64,
    count: AtomicUsize,
    ranges: [Known; 2048],
}

static CACHE: Cache = Cache {
    version: AtomicU64::new(0),
    epoch: AtomicU64::new(0),
    count: AtomicUsize::new(0),
    ranges: [const { Known { start: AtomicU64::new(0), end: AtomicU64::new(0), id: AtomicU64::new(0) } }; _],
};

/// Finds the mapping that holds `address`, and makes sure that the recorder has been told of it.
/// Returns its id, or 0 if there is none.
pub fn identify(thread: &Thread, address: u64, signals: &SignalsBlocked) -> u64 {
    let epoch = epoch();
    find(thread, address, epoch, signals).unwrap_or_else(|CannotQuery| scan(thread, address, epoch, signals))
}

/// Does as much of `identify` as the thread's budget allows. The recorder looks for the rest itself.
pub fn announce_if_affordable(thread: &Thread, address: u64, epoch: u64, signals: &SignalsBlocked) {
    let _ = find(thread, address, epoch, signals);
}

/// Announces all the code, whatever that costs.
pub fn announce_all(thread: &Thread, address: u64, epoch: u64, signals: &SignalsBlocked) {
    scan(thread, address, epoch, signals);
}

fn find(thread: &Thread, address: u64, epoch: u64, signals: &SignalsBlocked) -> Result<u64, CannotQuery> {
    match known(thread, address, epoch) {
        Some(id) => Ok(id),
        None if thread.budget.scanning.allows_more() => Ok(scan(thread, address, epoch, signals)),
        None => Maps::open().map_or(Ok(0), |maps| announce_one(thread, &maps, address, epoch, signals)),
    }
}

pub fn epoch() -> u64 {
    EPOCH.load(SeqCst)
}

/// If not, finding it takes long enough to show in a profile.
pub fn is_known(thread: &Thread, address: u64, epoch: u64) -> bool {
    known(thread, address, epoch).is_some()
}

fn known(thread: &Thread, address: u64, epoch: u64) -> Option<u64> {
    CACHE.find(address, epoch).or_else(|| thread.recent_mappings.find(address, epoch))
}

pub fn note_sample() {
    SAMPLED.store(true, Relaxed);
}

/// For the last moment at which the present mappings can be seen. Tells whether it read them.
pub fn announce_if_sampled(thread: &Thread, signals: &SignalsBlocked) -> bool {
    let was_sampled = SAMPLED.load(Relaxed);
    if was_sampled {
        // This follows closely on a sample, so the next would seldom see it.
        thread.accounts.as_overhead(|| announce_all(thread, 0, epoch(), signals));
    }
    was_sampled
}

pub fn forget_after_fork() {
    UNLOADING.store(0, Relaxed);
    CACHE.version.store(0, Relaxed);
    CACHE.count.store(0, Relaxed);
    SAMPLED.store(false, Relaxed);
}

/// Runs `unload`. Another thread can load code at the same addresses before it returns, so what was
/// known of them is dropped beforehand, and what its destructors add is dropped afterwards.
#[cfg(not(static_link))]
pub fn unloading<T>(unload: impl FnOnce() -> T) -> T {
    UNLOADING.fetch_add(1, SeqCst);
    begin_epoch();
    let result = unload();
    begin_epoch();
    // It is 0 already in a child that a destructor forked.
    let _ = UNLOADING.fetch_update(SeqCst, SeqCst, |threads| threads.checked_sub(1));
    result
}

#[cfg(not(static_link))]
fn begin_epoch() {
    EPOCH.fetch_add(1, SeqCst);
    crate::state::keys::change();
    if let Some(session) = crate::system::session::get() {
        session.header.unloadings.fetch_add(1, Release);
    }
}

/// Announces all the code in the process. Returns the id of the mapping that holds `wanted`, or 0.
#[inline(never)]
fn scan(thread: &Thread, wanted: u64, epoch: u64, signals: &SignalsBlocked) -> u64 {
    let started_ns = sys::now_ns(Clock::ThreadCpu);
    let Some(maps) = Maps::open() else { return 0 };
    SAMPLED.store(false, Relaxed);
    // During an unloading, a thread can be sure only of the code that it runs itself.
    let writer = (UNLOADING.load(SeqCst) == 0).then(|| CACHE.try_write(epoch)).flatten();
    let mut found = 0;
    // SAFETY: signals are blocked, and this function does not call itself.
    maps.for_each_with_code(unsafe { &mut *thread.scratch() }, |line, path| {
        let Some(mapping) = announce(thread, line, path, epoch) else { return };
        if (mapping.start..mapping.end).contains(&wanted) {
            found = mapping.id;
            thread.recent_mappings.add(mapping);
        }
        writer.as_ref().inspect(|writer| writer.add(&mapping));
    });
    if found == 0 && wanted != 0 {
        found = announce_one(thread, &maps, wanted, epoch, signals).unwrap_or(0);
    }
    thread.budget.scanning.charge(sys::now_ns(Clock::ThreadCpu).saturating_sub(started_ns));
    found
}

/// Announces the mapping that holds `wanted`. Returns its id, or 0.
fn announce_one(
    thread: &Thread,
    maps: &Maps,
    wanted: u64,
    epoch: u64,
    _: &SignalsBlocked,
) -> Result<u64, CannotQuery> {
    // SAFETY: signals are blocked, and no scan is using the buffer.
    let answer = maps.query(Query::CodeAt, wanted, unsafe { &mut *thread.scratch() })?;
    let mapping = answer.and_then(|(line, path)| announce(thread, &line, path, epoch));
    Ok(mapping.inspect(|&mapping| thread.recent_mappings.add(mapping)).map_or(0, |mapping| mapping.id))
}

/// Sends the recorder a mapping of code.
fn announce(thread: &Thread, line: &MapsLine, path: &CStr, epoch: u64) -> Option<Mapping> {
    let file = line.path.starts_with(b"/").then(|| sys::status(path)).flatten().unwrap_or_default();
    let numbers = [line.start, line.end, line.offset, file.inode, file.modified_ns];
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0xff51_afd7_ed55_8ccd).rotate_left(29);
    let mapping = Mapping {
        id: line.path.iter().map(|&byte| byte.into()).fold(numbers.into_iter().fold(0, mix), mix) | 1,
        epoch,
        start: line.start,
        end: line.end,
        offset: line.offset,
        inode: file.inode,
        modified_ns: file.modified_ns,
    };
    let mut record = Record::begin(thread, kind::MAPPING, &mapping, line.path.len())?;
    record.push_bytes(line.path);
    record.finish();
    Some(mapping)
}

impl Cache {
    fn find(&self, address: u64, epoch: u64) -> Option<u64> {
        let version = self.version.load(Acquire);
        let ranges = self.ranges.get(..self.count.load(Relaxed))?;
        let range = ranges
            .iter()
            .find(|range| (range.start.load(Relaxed)..range.end.load(Relaxed)).contains(&address))?;
        let (id, cached_epoch) = (range.id.load(Relaxed), self.epoch.load(Relaxed));
        fence(Acquire);
        (version.is_multiple_of(2) && self.version.load(Relaxed) == version && cached_epoch == epoch)
            .then_some(id)
    }

    fn try_write(&self, epoch: u64) -> Option<CacheWriter<'_>> {
        if !self.version.fetch_or(1, AcqRel).is_multiple_of(2) {
            return None;
        }
        fence(Release);
        self.epoch.store(epoch, Relaxed);
        self.count.store(0, Relaxed);
        Some(CacheWriter(self))
    }
}

struct CacheWriter<'a>(&'a Cache);

impl CacheWriter<'_> {
    fn add(&self, mapping: &Mapping) {
        let index = self.0.count.load(Relaxed);
        // Generated code can have more mappings than fit, and must leave room for the libraries.
        let has_room = mapping.inode != 0 || index < self.0.ranges.len() / 2;
        if let Some(range) = self.0.ranges.get(index).filter(|_| has_room) {
            range.start.store(mapping.start, Relaxed);
            range.end.store(mapping.end, Relaxed);
            range.id.store(mapping.id, Relaxed);
            self.0.count.store(index + 1, Relaxed);
        }
    }
}

impl Drop for CacheWriter<'_> {
    fn drop(&mut self) {
        self.0.version.fetch_add(1, Release);
    }
}
