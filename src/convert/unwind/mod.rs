//! From registers and stack memory to the places of a call stack.

#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod arch;
mod memory;

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

pub use self::arch::{FileUnwinder, MACHINE};
pub use self::memory::{Copied, StackMemory, word_at};
use super::address_space::{AddressSpace, Place};
use super::event::{Moment, RunAddr};
use super::objects::Objects;
use crate::profile::LinkAddr;
use crate::symbols::Image;

/// Of a blocked thread, the kernel shows only `pc` and `sp`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub fp: Option<u64>,
    pub lr: Option<u64>,
}

/// How a walk came to an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// The thread was interrupted there, so it is the frame's very instruction.
    Interrupted,
    /// It is a return address, so the frame is at the call before it.
    Returned,
}

/// Why a walk ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Root,
    /// At a return address that is in no known code.
    UnknownCode,
    /// At a return address that no call could have left, as at the root of a coroutine.
    NotACall,
    /// The stack goes on where it was not copied, or the unwind rules make no sense.
    Lost,
}

/// The code of a process at one moment.
#[derive(Clone, Copy)]
pub struct CodeView<'a> {
    pub objects: &'a Objects,
    pub space: &'a AddressSpace,
    pub moment: Moment,
}

impl<'a> CodeView<'a> {
    pub fn place(self, address: u64) -> Option<Place> {
        self.space.find(RunAddr(address), self.moment)
    }

    pub fn image(self, place: Place) -> Option<&'a Image> {
        Some(&self.objects[place.object].code.as_ref()?.image)
    }

    /// The entry and the instructions of the function that holds `place`.
    pub fn function(self, place: Place) -> Option<(Place, &'a [u8])> {
        let image = self.image(place)?;
        let range = image.function_range(place.address)?;
        let code = image.code_from(range.start.0);
        Some((
            Place { address: range.start, ..place },
            &code[..code.len().min((range.end.0 - range.start.0) as usize)],
        ))
    }

    /// Checks that `address` can be a return address.
    pub fn check_return(self, address: u64) -> Result<Place, End> {
        let place = self.place(address.wrapping_sub(1)).ok_or(End::UnknownCode)?;
        let after = Place { address: LinkAddr(place.address.0.wrapping_add(1)), ..place };
        let is_plausible = |image: &Image| {
            image.follows_call(after.address.0) != Some(false) || returns_from_signal(image, after.address)
        };
        if self.image(place).is_none_or(is_plausible) { Ok(after) } else { Err(End::NotACall) }
    }
}

fn returns_from_signal(image: &Image, address: LinkAddr) -> bool {
    image.processor().returns_from_signal(image.code_from(address.0))
}

/// What is known of an address that a walk has reached.
#[derive(Clone, Copy)]
struct Point {
    /// At the address itself, even if that is a return address.
    place: Place,
    arrival: Arrival,
    returns_from_signal: bool,
    /// Whether `arch::mend_step` was seen to have nothing to do here.
    is_regular: bool,
}

impl Point {
    fn new(code: CodeView, place: Place, arrival: Arrival) -> Self {
        let returns_from_signal =
            code.image(place).is_some_and(|image| returns_from_signal(image, place.address));
        Self { place, arrival, returns_from_signal, is_regular: false }
    }

    /// The instruction that the frame is at.
    fn frame(self) -> Place {
        if self.arrival == Arrival::Interrupted || self.returns_from_signal {
            self.place
        } else {
            self.place.before()
        }
    }
}

pub struct Unwinder {
    stepper: arch::Stepper,
    /// The return addresses of this walk. A deep stack has the same few again and again.
    returns: FxHashMap<u64, Point>,
    /// The result of the last walk, innermost first.
    pub places: Vec<Place>,
}

impl Unwinder {
    /// Above what fits in the largest stack that is copied, and a bound on loops in damaged ones.
    const MOST_FRAMES: usize = 1 << 20;

    pub fn new() -> Self {
        Self { stepper: arch::Stepper::default(), returns: FxHashMap::default(), places: Vec::new() }
    }

    pub fn walk(&mut self, code: CodeView, memory: &mut impl StackMemory, registers: Registers) -> End {
        self.places.clear();
        self.returns.clear();
        let mut next = self.interrupted(code, registers);
        while self.places.len() < Self::MOST_FRAMES {
            let (registers, point) = match next {
                Ok(frame) => frame,
                Err(end) => return end,
            };
            self.places.push(point.frame());
            next = if point.returns_from_signal {
                let outer = arch::interrupted_registers(registers.sp, memory);
                outer.ok_or(End::Lost).and_then(|outer| self.interrupted(code, outer))
            } else {
                self.step(code, memory, registers, point).or_else(|end| {
                    let can_search = end != End::Root && registers.fp.is_none();
                    let caller = can_search
                        .then(|| arch::search_for_caller(code, memory, registers, &mut self.places));
                    self.returned_to(code, caller.flatten().ok_or(end)?)
                })
            };
        }
        End::Lost
    }

    fn interrupted(&mut self, code: CodeView, registers: Registers) -> Result<(Registers, Point), End> {
        let place = code
            .place(registers.pc)
            .ok_or(End::UnknownCode)
            .inspect_err(|_| self.places.push(Place::UNKNOWN))?;
        Ok((registers, Point::new(code, place, Arrival::Interrupted)))
    }

    fn returned_to(&mut self, code: CodeView, registers: Registers) -> Result<(Registers, Point), End> {
        let point = match self.returns.entry(registers.pc) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                *new.insert(Point::new(code, code.check_return(registers.pc)?, Arrival::Returned))
            }
        };
        Ok((registers, point))
    }

    /// The caller's frame, by the unwind tables or else by the frame pointer.
    fn step(
        &mut self,
        code: CodeView,
        memory: &mut impl StackMemory,
        registers: Registers,
        point: Point,
    ) -> Result<(Registers, Point), End> {
        let mut caller = self.stepper.caller(code, memory, registers, point.place, point.arrival)?;
        if !point.is_regular {
            let unmended = caller;
            arch::mend_step(code, memory, point.frame(), registers, &mut caller);
            if let Some(known) = self.returns.get_mut(&registers.pc) {
                known.is_regular = caller == unmended;
            }
        }
        if caller.sp < registers.sp || (caller.sp == registers.sp && point.arrival == Arrival::Returned) {
            return Err(End::Lost);
        }
        self.returned_to(code, caller)
    }
}
