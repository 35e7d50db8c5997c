//! From registers and stack memory to the places of a call stack.

use framehop::{FrameAddress, MayAllocateDuringUnwind, Unwinder as _};

use super::address_space::{AddressSpace, Moment, Place, RunAddr};
use super::arch;
use super::objects::{FileUnwinder, Objects};
use super::stack_memory::StackMemory;
use crate::profile::LinkAddr;
use crate::symbols::Image;

/// Stands for a register that the kernel does not show for a blocked thread. No address is odd and
/// so low, and 0 would look like the end of the stack.
pub const UNKNOWN_REGISTER: u64 = 1;

#[derive(Clone, Copy)]
pub struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
    pub lr: u64,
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
        let is_plausible = |image| {
            follows_call(image, after.address) || arch::returns_from_signal(image.code_from(after.address.0))
        };
        if self.image(place).is_none_or(is_plausible) { Ok(after) } else { Err(End::NotACall) }
    }
}

/// The last few bytes of code before `address`.
pub fn code_before(image: &Image, address: LinkAddr) -> &[u8] {
    const LONGEST_CALL: u64 = 8;
    let Some(section) = image.code_section_at(address.0.wrapping_sub(1)) else { return &[] };
    let start = section.addresses.start.max(address.0.saturating_sub(LONGEST_CALL));
    image.code_from(start).get(..(address.0 - start) as usize).unwrap_or_default()
}

/// True also where there is no telling, as in a file that has no section headers.
pub fn follows_call(image: &Image, address: LinkAddr) -> bool {
    image.code_sections().is_empty() || arch::ends_in_call(code_before(image, address))
}

pub struct Unwinder {
    cache: framehop::CacheNative<MayAllocateDuringUnwind>,
    /// Knows no file, and so follows frame pointers.
    bare: FileUnwinder,
    /// The result of the last walk, innermost first.
    pub places: Vec<Place>,
}

impl Unwinder {
    /// Above what fits in the largest stack that is copied, and a bound on loops in damaged ones.
    const MOST_FRAMES: usize = 1 << 20;

    pub fn new() -> Self {
        Self { cache: Default::default(), bare: FileUnwinder::new(), places: Vec::new() }
    }

    pub fn walk(&mut self, code: CodeView, memory: &mut impl StackMemory, mut registers: Registers) -> End {
        self.places.clear();
        // Whether `pc` is the very instruction, not a return address.
        let mut is_exact = true;
        while self.places.len() < Self::MOST_FRAMES {
            let Some(found) = code.place(registers.pc.wrapping_sub((!is_exact).into())) else {
                self.places.push(Place::UNKNOWN);
                return End::UnknownCode;
            };
            let at_pc =
                Place { address: LinkAddr(found.address.0.wrapping_add((!is_exact).into())), ..found };
            if code
                .image(found)
                .is_some_and(|image| arch::returns_from_signal(image.code_from(at_pc.address.0)))
            {
                self.places.push(at_pc);
                let Some(interrupted) = arch::interrupted_registers(registers.sp, memory) else {
                    return End::Lost;
                };
                (registers, is_exact) = (interrupted, true);
                continue;
            }
            self.places.push(found);
            let caller = match self.step(code, memory, registers, at_pc, is_exact) {
                Err(end) if end != End::Root && registers.fp == UNKNOWN_REGISTER => {
                    arch::search_for_caller(code, memory, registers, &mut self.places).ok_or(end)
                }
                caller => caller,
            };
            match caller {
                Ok(caller) => (registers, is_exact) = (caller, false),
                Err(end) => return end,
            }
        }
        End::Lost
    }

    /// The caller's registers, by the unwind tables or else by the frame pointer.
    fn step(
        &mut self,
        code: CodeView,
        memory: &mut impl StackMemory,
        registers: Registers,
        at_pc: Place,
        is_exact: bool,
    ) -> Result<Registers, End> {
        let unwinder = code.objects[at_pc.object].code.as_ref().map_or(&self.bare, |code| code.unwinder());
        let address = match FrameAddress::from_return_address(at_pc.address.0).filter(|_| !is_exact) {
            Some(address) => address,
            None => FrameAddress::from_instruction_pointer(at_pc.address.0),
        };
        let mut native = arch::to_framehop(registers);
        let pc = unwinder.unwind_frame(address, &mut native, &mut self.cache, &mut |address| {
            memory.word(address).ok_or(())
        });
        let mut caller = arch::from_framehop(pc.map_err(|_| End::Lost)?.ok_or(End::Root)?, &native);
        arch::mend_step(code, memory, at_pc.before(), registers, &mut caller);
        if caller.sp < registers.sp || (caller.sp == registers.sp && !is_exact) {
            return Err(End::Lost);
        }
        code.check_return(caller.pc).map(|_| caller)
    }
}
