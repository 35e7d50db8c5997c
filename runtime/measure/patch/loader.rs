//! Noticing modules as the loader maps and unmaps them.
//!
//! The loader calls an empty function for the sake of debuggers whenever its list changes, and we make
//! that jump to us. A new library is then mapped, but none of its code has run, so other threads do not
//! matter. The loader holds its lock meanwhile.

use core::cell::UnsafeCell;
use core::sync::atomic::Ordering::Relaxed;

use super::ask::{Answer, Office};
use super::patched::Home;
use super::{apply, arch};
use crate::measure::life;
use crate::protocol::office::outcome;
use crate::state::counters::{self, MAX_MODULES};
use crate::state::{process, thread};
use crate::system::imports;
use crate::system::libraries::{self, Library};
use crate::system::maps::Maps;
use crate::system::session::Session;
use crate::system::sys;

/// glibc's `r_debug`: there is one for each namespace of `dlmopen`.
#[repr(C)]
struct Namespace {
    version: i32,
    first: *const Library,
    /// The function that the loader calls.
    notify: usize,
    /// 0 unless the list is being changed.
    state: i32,
    /// The address of the loader itself.
    loader: usize,
    /// Only from version 2 on.
    next: *const Namespace,
}

#[derive(Clone, Copy)]
struct Module {
    library: *const Library,
    home: Option<&'static Home>,
    /// What the recorder has said, until that has been carried out.
    answer: Option<Answer>,
}

struct Modules {
    list: [Module; MAX_MODULES],
    count: usize,
    /// Room for a line of `maps`.
    buffer: [u8; 8 << 10],
}

struct Storage(UnsafeCell<core::mem::MaybeUninit<Modules>>);
// SAFETY: only the constructor and the holder of the loader's lock use it.
unsafe impl Sync for Storage {}

static MODULES: Storage = Storage(UnsafeCell::new(core::mem::MaybeUninit::zeroed()));

/// # Safety
/// No library may be loaded or unloaded while this is in use.
unsafe fn namespaces() -> impl Iterator<Item = *const Namespace> {
    const DEBUG_TAG: usize = 21;
    // A program that names `_r_debug` gets a copy of it, which the loader does not keep up.
    // SAFETY: the caller's promise is the same.
    let original = unsafe { libraries::all() }.next().and_then(|program| program.entry(DEBUG_TAG));
    let first =
        original.filter(|&address| address != 0).unwrap_or_else(imports::_r_debug) as *const Namespace;
    // SAFETY: the loader keeps them valid.
    let next = |&known: &*const Namespace| unsafe { ((*known).version >= 2).then(|| (*known).next) };
    core::iter::successors(Some(first).filter(|it| !it.is_null()), move |known| {
        next(known).filter(|it| !it.is_null())
    })
}

/// # Safety
/// As for `namespaces`.
unsafe fn loaded() -> impl Iterator<Item = *const Library> {
    // SAFETY: the loader keeps the lists valid.
    unsafe {
        namespaces()
            .flat_map(|it| core::iter::successors((*it).first.as_ref(), |library| library.next.as_ref()))
    }
    .map(core::ptr::from_ref)
}

/// Patches the modules that the program starts with. Only the constructor may call this.
pub fn start() {
    let Some(session) = process::recording().filter(|session| session.counter_bytes != 0) else { return };
    // SAFETY: the loader is not at work, since it is running our constructor.
    unsafe {
        let (notify, loader) = namespaces().next().map_or((0, 0), |it| ((*it).notify, (*it).loader));
        let obstacle = if sys::code_at(notify as u64) == Some(arch::BREAKPOINT) {
            Some(outcome::DEBUGGED)
        } else if thread::live_slots().nth(1).is_some() {
            Some(outcome::THREADS_RUNNING)
        } else {
            arch::start()
        };
        catch_up(session, obstacle);
        if obstacle.is_some() || arch::watch_loader(notify, loader).is_none() {
            Office::open(session).inspect(Office::report_unwatched_loader);
        }
    }
}

/// Called by `routines::loader_changed`.
pub extern "C" fn on_change() {
    life::catch_up();
    // SAFETY: the loader is calling us, with its lock held.
    unsafe {
        if let Some(session) =
            crate::system::session::get().filter(|_| namespaces().all(|it| (*it).state == 0))
        {
            catch_up(session, None);
        }
    }
}

/// Brings our list up to date with the loader's. With an `obstacle`, that is the outcome for every plan.
///
/// # Safety
/// As for `namespaces`, and no code of a module that is new to us may be running.
unsafe fn catch_up(session: &Session, obstacle: Option<u32>) {
    // SAFETY: as `Storage` says. Only the first `count` modules are read, and each has been written.
    let modules = unsafe { &mut *(*MODULES.0.get()).as_mut_ptr() };
    // SAFETY: the caller's promises are the same.
    unsafe {
        modules.drop_unloaded();
        let known = modules.count;
        modules.add_loaded();
        if modules.count > known
            && process::recording().is_some()
            && modules.patch_from(known, session, obstacle).is_none()
        {
            session.header.loadings_missed.fetch_add(1, Relaxed);
        }
    }
}

impl Modules {
    /// # Safety
    /// As for `namespaces`.
    unsafe fn drop_unloaded(&mut self) {
        for index in (0..self.count).rev() {
            let (Some(&module), Some(&last)) =
                (self.list.get(index), self.list.get(self.count.wrapping_sub(1)))
            else {
                return;
            };
            // SAFETY: the caller vouches for the lists, and nothing leads to the stubs of a module that is gone.
            unsafe {
                if loaded().all(|library| library != module.library) {
                    module.home.inspect(|home| home.vacate());
                    self.list.get_mut(index).into_iter().for_each(|place| *place = last);
                    self.count -= 1;
                }
            }
        }
    }

    /// # Safety
    /// As for `namespaces`.
    unsafe fn add_loaded(&mut self) {
        // SAFETY: the caller's promise is the same.
        for library in unsafe { loaded() } {
            let is_new = self.list.iter().take(self.count).all(|module| module.library != library);
            if let Some(place) = self.list.get_mut(self.count).filter(|_| is_new) {
                *place = Module { library, home: None, answer: None };
                self.count += 1;
            }
        }
    }

    /// Patches the modules from `first` on. `None` if the recorder could not be asked.
    ///
    /// # Safety
    /// As for `catch_up`.
    unsafe fn patch_from(&mut self, first: usize, session: &Session, obstacle: Option<u32>) -> Option<()> {
        let (new, office) = (self.list.get_mut(first..self.count)?, Office::open(session)?);
        // The loader's name for a file may be relative, or a link.
        Maps::open()?.for_each(&mut self.buffer, |line, path| {
            for module in new.iter_mut().filter(|_| line.path.starts_with(b"/")) {
                // SAFETY: it is on the loader's list.
                if (line.start..line.end).contains(&(unsafe { (*module.library).dynamic }.addr() as u64)) {
                    module.answer = Some(office.ask(path));
                }
            }
        })?;
        if new.iter().any(|module| matches!(module.answer, Some(Answer::TakesGs))) {
            apply::withdraw();
        }
        let obstacle = obstacle.or(counters::session().is_none().then_some(outcome::NO_GS));
        for module in new {
            let Some(Answer::Patch(grant)) = module.answer.take() else { continue };
            // SAFETY: the plan is for this module's file, and the caller vouches for its code.
            let apply = || unsafe { apply::apply(session, &office, grant, (*module.library).bias()) };
            let result = obstacle.map_or_else(apply, Err);
            office.report(grant.number, result.err().unwrap_or(outcome::APPLIED));
            module.home = result.ok();
        }
        Some(())
    }
}
