//! From registers and stack memory to the places of a call stack.
//!
//! Each step follows the rule in the file's `tables`. Where there is none, or it leads nowhere, the
//! processor's module infers the caller from the code, and as a last resort searches the stack for it.
//! A stack is whole only if it ends where a table says so, or at a known thread entry.

#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
mod arch;
mod memory;
mod registers;
mod rule;
mod tables;
mod view;

use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::arch::MACHINE;
pub use self::memory::{Copied, StackMemory, word_at};
pub use self::registers::{Abi, Registers};
use self::tables::Entry;
pub use self::tables::Tables;
pub use self::view::CodeView;
use super::address_space::Place;

/// How a walk came to an address.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Arrival {
    /// The thread was interrupted there, so it is the frame's very instruction.
    Interrupted,
    /// It is a return address, so the frame is at the call before it.
    Returned,
}

/// Why a walk ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Root,
    /// At a return address that is in no known code.
    UnknownCode,
    /// The stack goes on where it was not copied.
    TooDeep,
    /// No caller was found that the code bears out.
    Lost,
}

/// How to leave a frame for its caller's.
enum Way {
    Root,
    /// The kernel has left the interrupted registers on the stack.
    SignalFrame,
    Table(Rc<Entry>),
    Undescribed,
}

/// What the files say of an address that a walk has reached.
struct Site {
    /// Where the code goes on: the address itself, even if that is a return address.
    resumes_at: Place,
    /// The instruction that the frame is at.
    place: Place,
    arrival: Arrival,
    way: Way,
}

impl Site {
    fn new(code: CodeView, resumes_at: Place, arrival: Arrival) -> Result<Self, End> {
        let site = |place, way| Ok(Self { resumes_at, place, arrival, way });
        if code.returns_from_signal(resumes_at) {
            return site(resumes_at, Way::SignalFrame);
        }
        let place = if arrival == Arrival::Returned { resumes_at.before() } else { resumes_at };
        if arrival == Arrival::Returned
            && let Err(end) = code.check_return_to(resumes_at)
        {
            // These return addresses are made up: by Go for a goroutine, or by the kernel for a handler.
            return match code.table_entry(place).filter(|entry| entry.rule.is_signal_frame) {
                _ if end == End::Root || code.is_thread_entry(resumes_at) => Err(End::Root),
                Some(entry) => site(resumes_at, Way::Table(entry)),
                None => Err(end),
            };
        }
        let way = match code.table_entry(place) {
            Some(entry) if entry.rule.is_root() => Way::Root,
            Some(entry) if arch::is_described(code, place, &entry) => Way::Table(entry),
            _ if code.is_thread_entry(place) => Way::Root,
            _ => Way::Undescribed,
        };
        site(place, way)
    }
}

#[derive(Clone)]
struct Frame {
    registers: Registers,
    site: Rc<Site>,
}

/// A frame whose caller was found by searching the stack, and may be the remains of an old call.
struct Doubt {
    frame: Frame,
    /// The number of places up to and including the frame's.
    depth: usize,
    /// Where the search goes on if that caller leads to no root.
    next_slot: u64,
    /// How the walk ends if no caller does.
    end: End,
}

#[derive(Default)]
pub struct Unwinder {
    inference: arch::Inference,
    sites: FxHashMap<(Place, Arrival), Result<Rc<Site>, End>>,
    /// The return addresses of this walk. A deep stack has the same few again and again.
    returns: FxHashMap<u64, Rc<Site>>,
    doubts: Vec<Doubt>,
    /// The result of the last walk, innermost first.
    pub places: Vec<Place>,
}

impl Unwinder {
    /// Above what fits in the largest stack that is copied, and a bound on loops in damaged ones.
    const MOST_FRAMES: usize = 1 << 20;
    /// How many callers that a search found may prove false before the walk gives up.
    const MOST_RETRIES: usize = 16;

    pub fn walk(&mut self, code: CodeView, memory: &mut impl StackMemory, registers: Registers) -> End {
        self.places.clear();
        self.returns.clear();
        self.doubts.clear();
        let (mut next, mut retries, mut met_unknown_code) =
            (self.interrupted(code, memory, registers), 0, false);
        loop {
            next = match next {
                Ok(_) if self.places.len() >= Self::MOST_FRAMES => Err(End::TooDeep),
                Ok(frame) => {
                    self.places.push(frame.site.place);
                    self.step(code, memory, &frame)
                }
                Err(End::Root) => return End::Root,
                Err(end) => {
                    met_unknown_code |= end == End::UnknownCode;
                    let Some(doubt) = self.doubts.pop() else {
                        // musl jumps to the code that calls `main`, and has no tables to say that it is the root.
                        if matches!(self.places[..], [.., callee, _] if code.is_main(callee)) {
                            return End::Root;
                        }
                        return if met_unknown_code { End::UnknownCode } else { end };
                    };
                    self.places.truncate(doubt.depth);
                    retries += 1;
                    if retries <= Self::MOST_RETRIES {
                        self.search(code, memory, doubt)
                    } else {
                        Err(doubt.end)
                    }
                }
            };
        }
    }

    fn site(&mut self, code: CodeView, place: Place, arrival: Arrival) -> Result<Rc<Site>, End> {
        self.sites
            .entry((place, arrival))
            .or_insert_with(|| Site::new(code, place, arrival).map(Rc::new))
            .clone()
    }

    fn interrupted(
        &mut self,
        code: CodeView,
        memory: &mut impl StackMemory,
        registers: Registers,
    ) -> Result<Frame, End> {
        let place = code
            .place(registers.pc)
            .ok_or(End::UnknownCode)
            .inspect_err(|_| self.places.push(Place::UNKNOWN))?;
        let registers = arch::outside_stub(code, memory, registers).unwrap_or(registers);
        Ok(Frame { registers, site: self.site(code, place, Arrival::Interrupted)? })
    }

    /// The frame that `callee` returns to, if `registers` can be those of one.
    fn returned_to(&mut self, code: CodeView, callee: &Frame, registers: Registers) -> Result<Frame, End> {
        // Only the innermost function can have its return address in a register, and so no frame.
        if registers.sp
            < callee.registers.sp.saturating_add((callee.site.arrival == Arrival::Returned).into())
        {
            return Err(End::Lost);
        }
        let site = match self.returns.get(&registers.pc) {
            Some(known) => known.clone(),
            None => {
                let site = self.site(code, code.place_after(registers.pc)?, Arrival::Returned)?;
                self.returns.insert(registers.pc, site.clone());
                site
            }
        };
        if let Some(doubt) = self.doubts.last()
            && self.inference.is_remnant(code, site.resumes_at, callee.site.place, doubt.frame.site.place)
        {
            return Err(End::Lost);
        }
        Ok(Frame { registers, site })
    }

    fn step(&mut self, code: CodeView, memory: &mut impl StackMemory, frame: &Frame) -> Result<Frame, End> {
        let by_table = match &frame.site.way {
            Way::Root => return Err(End::Root),
            Way::SignalFrame => {
                let outer = arch::interrupted_registers(frame.registers.sp, memory);
                return self.interrupted(code, memory, outer.ok_or(End::TooDeep)?);
            }
            Way::Table(entry) => match entry.rule.follow(memory, &frame.registers) {
                Ok(outer) if entry.rule.is_signal_frame => return self.interrupted(code, memory, outer),
                caller => caller.and_then(|caller| self.returned_to(code, frame, caller)),
            },
            Way::Undescribed => Err(End::Lost),
        };
        let end = match by_table {
            Ok(_) | Err(End::Root) => return by_table,
            Err(_) if code.is_thread_entry(frame.site.place) => return Err(End::Root),
            Err(end) => end,
        };
        let inferred = self.inference.caller(code, memory, frame, &mut self.places);
        let inferred = inferred.and_then(|caller| self.returned_to(code, frame, caller));
        match (inferred, &frame.site.way) {
            (found @ (Ok(_) | Err(End::Root)), _) => found,
            (Err(end), Way::Undescribed) => {
                let (depth, next_slot) = (self.places.len(), frame.registers.sp);
                self.search(code, memory, Doubt { frame: frame.clone(), depth, next_slot, end })
            }
            _ => Err(end),
        }
    }

    fn search(&mut self, code: CodeView, memory: &mut impl StackMemory, doubt: Doubt) -> Result<Frame, End> {
        let caller = self.inference.search(code, memory, &doubt.frame, doubt.next_slot).ok_or(doubt.end)?;
        let frame = doubt.frame.clone();
        self.doubts.push(Doubt { next_slot: caller.sp, ..doubt });
        self.returned_to(code, &frame, caller)
    }
}
