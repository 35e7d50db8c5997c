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
use crate::system::sys::{self, File, SignalsBlocked};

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

pub struct Identity {
    /// Of the mapping; 0 if none could be found.
    pub id: u64,
    pub epoch: u64,
}

/// Finds the mapping that holds `address`, and makes sure that the recorder has been told of it.
pub fn identify(thread: &Thread, address: u64, signals: &SignalsBlocked) -> Identity {
    let epoch = EPOCH.load(SeqCst);
    let id = known(thread, address, epoch).unwrap_or_else(|| scan(thread, address, epoch, signals));
    Identity { id, epoch }
}

/// Whether `identify` would have to scan, which takes long enough to show in a profile.
pub fn is_costly(thread: &Thread, address: u64) -> bool {
    known(thread, address, EPOCH.load(SeqCst)).is_none()
}

fn known(thread: &Thread, address: u64, epoch: u64) -> Option<u64> {
    CACHE.find(address, epoch).or_else(|| thread.recent_mappings.find(address, epoch))
}

pub fn note_sample() {
    SAMPLED.store(true, Relaxed);
}

/// For the last moment at which the present mappings can be seen.
pub fn announce_if_sampled(thread: &Thread, signals: &SignalsBlocked) {
    if SAMPLED.load(Relaxed) {
        // This follows closely on a sample, so the next would seldom see it.
        thread.accounts.as_overhead(true, || scan(thread, 0, EPOCH.load(SeqCst), signals));
    }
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
fn scan(thread: &Thread, wanted: u64, epoch: u64, _: &SignalsBlocked) -> u64 {
    // `self` would be empty once the main thread has ended.
    let Some(file) = File::open(c"/proc/thread-self/maps", File::READ) else { return 0 };
    SAMPLED.store(false, Relaxed);
    // During an unloading, a thread can be sure only of the code that it runs itself.
    let writer = (UNLOADING.load(SeqCst) == 0).then(|| CACHE.try_write(epoch)).flatten();
    let mut found = 0;
    // SAFETY: signals are blocked, and this function does not call itself.
    for_each_line(&file, unsafe { &mut *thread.scratch() }, |line| {
        let Some(mapping) = announce(thread, line, epoch) else { return };
        if (mapping.start..mapping.end).contains(&wanted) {
            found = mapping.id;
            thread.recent_mappings.add(mapping);
        }
        writer.as_ref().inspect(|writer| writer.add(&mapping));
    });
    found
}

/// Sends the recorder the mapping on a line of `maps`, if it holds code.
fn announce(thread: &Thread, text: &CStr, epoch: u64) -> Option<Mapping> {
    let line = MapsLine::parse(text.to_bytes()).filter(|line| line.executable)?;
    let path =
        CStr::from_bytes_until_nul(text.to_bytes_with_nul().get(text.count_bytes() - line.path.len()..)?)
            .ok()?;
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

/// Stops early at a line that is longer than the buffer.
fn for_each_line(file: &File, buffer: &mut [u8], mut visit: impl FnMut(&CStr)) -> Option<()> {
    let (mut offset, mut kept) = (0, 0);
    loop {
        let read = file.read_at(buffer.get_mut(kept..)?, offset);
        if read == 0 {
            return Some(());
        }
        offset += read;
        let (filled, mut start) = (kept + read, 0);
        while let Some(length) = buffer.get(start..filled)?.iter().position(|&byte| byte == b'\n') {
            let end = start + MapsLine::unescape(buffer.get_mut(start..start + length)?);
            *buffer.get_mut(end)? = 0;
            visit(CStr::from_bytes_until_nul(buffer.get(start..)?).ok()?);
            start += length + 1;
        }
        kept = filled - start;
        for index in 0..kept {
            *buffer.get_mut(index)? = *buffer.get(start + index)?;
        }
    }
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
        if let Some(range) = self.0.ranges.get(index) {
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
