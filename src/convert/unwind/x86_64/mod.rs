//! x86: signal frames, and finding a caller where no table leads to it.

mod blocked;
mod calls;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use self::calls::{Calls, Leads};
use super::tables::Entry;
use super::{Abi, CodeView, End, Frame, Registers, StackMemory, Way};
use crate::code::x86::epilogue::{Epilogue, Value};
use crate::code::x86::{Mode, frame};
use crate::convert::address_space::Place;
use crate::protocol::X86_CONTEXT_PLACES;
use crate::symbols::Image;

pub const MACHINE: object::Architecture = object::Architecture::X86_64;

/// The stubs of `--count` leave the stack pointer as it is.
pub fn outside_stub(_: CodeView, _: &mut impl StackMemory, _: Registers) -> Option<Registers> {
    None
}

/// The registers in the `ucontext_t` that `sp` points at once a handler has returned.
pub fn interrupted_registers(sp: u64, memory: &mut impl StackMemory) -> Option<Registers> {
    let mut register = |place: usize| memory.word(sp.checked_add(40 + 8 * place as u64)?);
    let (pc, interrupted_sp) = (register(16)?, register(15)?);
    Some(Registers::all(Abi::Native, pc, interrupted_sp, X86_CONTEXT_PLACES.into_iter().map_while(register)))
}

/// This processor does not sign return addresses.
pub fn unsigned(address: u64) -> u64 {
    address
}

fn mode(image: &Image) -> Mode {
    if image.layout().word_size == 4 { Mode::Bits32 } else { Mode::Bits64 }
}

/// False for assembly that opens a table entry and then says nothing of what it does to the stack,
/// as OpenBLAS's does. Such an entry takes a local variable for the return address.
pub fn is_described(code: CodeView, place: Place, entry: &Entry) -> bool {
    let moves_stack =
        || Some(frame::moves_stack_pointer(mode(code.image(place)?), code.function(place)?.code));
    !entry.is_blank || moves_stack() != Some(true)
}

/// What has been worked out from the code so far.
#[derive(Default)]
pub struct Inference {
    epilogues: FxHashMap<Place, Option<Rc<Epilogue>>>,
    calls: Calls,
}

impl Inference {
    /// The caller by what the rest of the function will do, or else by the frame pointer.
    pub fn caller(
        &mut self,
        code: CodeView,
        memory: &mut impl StackMemory,
        frame: &Frame,
        _: &mut Vec<Place>,
    ) -> Result<Registers, End> {
        let (Frame { registers, site }, mut end) = (frame, End::Lost);
        let by_epilogue =
            self.epilogue(code, frame).and_then(|epilogue| follow(&epilogue, memory, registers));
        let is_described = matches!(site.way, Way::Table(_));
        let by_pointer =
            (!is_described && has_frame_pointer(code, frame)).then(|| through_record(memory, registers));
        for caller in by_epilogue.into_iter().chain(by_pointer.flatten()) {
            match code.check_return(caller.pc) {
                Ok(after_call) if self.calls.leads(code, after_call, site.place) != Leads::No => {
                    return Ok(caller);
                }
                Err(End::UnknownCode) => end = End::UnknownCode,
                Err(End::Root) => return Err(End::Root),
                // The last frame pointer of a goroutine is 0, above a return address that Go made up.
                Err(_) if caller.fp() == Some(0) && code.image(site.place).is_some_and(Image::is_go) => {
                    return Err(End::Root);
                }
                _ => {}
            }
        }
        let needs_pointer = by_epilogue.is_none() && registers.fp().is_none() && registers.abi == Abi::Native;
        let body = code
            .function(site.place)
            .filter(|body| needs_pointer && frame::keeps_frame_pointer(Mode::Bits64, body.code));
        body.and_then(|body| blocked::search_for_caller(code, memory, registers, body)).ok_or(end)
    }

    fn epilogue(&mut self, code: CodeView, Frame { site, .. }: &Frame) -> Option<Rc<Epilogue>> {
        let find = || {
            let image = code.image(site.place)?;
            let end = code.function(site.place).map(|body| body.entry.address.0 + body.code.len() as u64);
            Epilogue::find(mode(image), site.resumes_at.address.0, end, |address| image.code_from(address))
                .map(Rc::new)
        };
        self.epilogues.entry(site.resumes_at).or_insert_with(find).clone()
    }

    /// The nearest word from `first_slot` on that is the return address of a call to the frame's
    /// function. Which calls lead to generated code is unknown, so there any call through a pointer
    /// will do, if it is as near as it is in a trampoline.
    pub fn search(
        &mut self,
        code: CodeView,
        memory: &mut impl StackMemory,
        Frame { registers, site }: &Frame,
        first_slot: u64,
    ) -> Option<Registers> {
        const FARTHEST_BYTES: u64 = 64 << 10;
        const TRAMPOLINE_BYTES: u64 = 32;
        let (reach, wanted) = match code.image(site.place) {
            Some(_) => (FARTHEST_BYTES, Leads::Surely),
            None => (TRAMPOLINE_BYTES, Leads::Possibly),
        };
        let bytes = registers.abi.word_bytes();
        for slot in (first_slot..registers.sp.saturating_add(reach)).step_by(bytes as usize) {
            let pc = registers.abi.word(memory, slot)?;
            match code.check_return(pc) {
                Ok(after_call)
                    if code.image(after_call).is_some()
                        && self.calls.leads(code, after_call, site.place) == wanted =>
                {
                    return Some(registers.bare(pc, slot + bytes));
                }
                // Another coroutine's stack may lie above.
                Err(End::Root) => return None,
                _ => {}
            }
        }
        None
    }

    /// Whether a frame at `callee`, above one at `searched` whose caller a search found, is left over
    /// from an old call. Such frames lead up to live ones, but through a call that went elsewhere:
    /// most often the very call that the search was for.
    pub fn is_remnant(&mut self, code: CodeView, after_call: Place, callee: Place, searched: Place) -> bool {
        match self.calls.leads(code, after_call, callee) {
            Leads::Surely => false,
            Leads::Possibly => self.calls.leads(code, after_call, searched) == Leads::Surely,
            Leads::No => true,
        }
    }
}

fn follow(epilogue: &Epilogue, memory: &mut impl StackMemory, frame: &Registers) -> Option<Registers> {
    let abi = frame.abi;
    let mut evaluate = |value: Value| {
        value
            .evaluate(|number| frame.get(number), |at| abi.word(memory, abi.wrap(at)))
            .map(|sum| abi.wrap(sum))
    };
    let mut caller = frame.bare(evaluate(epilogue.return_address)?, evaluate(epilogue.stack_pointer)?);
    for &(number, value) in &epilogue.registers {
        caller.set(number, evaluate(value));
    }
    Some(caller)
}

/// In other code the register still points to some outer function's frame, or holds anything at all.
/// Generated code cannot be read, and every common runtime keeps the pointer.
fn has_frame_pointer(code: CodeView, Frame { site, .. }: &Frame) -> bool {
    let is_set = |image: &Image| match code.function(site.place) {
        Some(body) => {
            let done = site.resumes_at.address.0.saturating_sub(body.entry.address.0) as usize;
            frame::keeps_frame_pointer(mode(image), &body.code[..done.min(body.code.len())])
        }
        None => image.is_go(),
    };
    code.image(site.place).is_none_or(is_set)
}

/// The caller that the frame pointer leads to.
fn through_record(memory: &mut impl StackMemory, frame: &Registers) -> Option<Registers> {
    let (abi, record) = (frame.abi, frame.fp().filter(|&fp| fp >= frame.sp)?);
    let (fp, pc) = (abi.word(memory, record)?, abi.word(memory, record + abi.word_bytes())?);
    Some(frame.bare(pc, record + 2 * abi.word_bytes()).with_fp(Some(fp)))
}
