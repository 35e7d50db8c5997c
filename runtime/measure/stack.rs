//! Copying the stack of an interrupted thread without ever faulting.

use crate::protocol::{MAX_STACK_BYTES, PARTIAL_STACK_BYTES, Registers, Sample, Segment, kind};
use crate::state::ring::Record;
use crate::state::stacks::Stacks;
use crate::state::thread::{SCRATCH_BYTES, Thread};
use crate::system::arch::RED_ZONE;
use crate::system::sys::{self, File, PAGE};

/// A range of addresses to copy.
#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    bytes: usize,
    /// Whether it is known to be readable. Other spans are read by the kernel.
    is_safe: bool,
}

/// Whether copying the stack at `sp` takes long enough to show in a profile.
pub fn is_costly(stacks: &Stacks, sp: usize) -> bool {
    const CHEAP_BYTES: usize = 64 << 10;
    stacks.depth(sp).is_none_or(|depth| depth > CHEAP_BYTES)
}

/// Asked every time, since a coroutine with a guard page can live in a local array.
fn is_readable_from(stacks: &Stacks, start: usize) -> bool {
    (start & !(PAGE - 1)..stacks.top()).step_by(PAGE).all(sys::is_readable)
}

/// What to copy of the stack that `sp` is on.
fn spans(stacks: &Stacks, sp: usize) -> [Span; 2] {
    // An epilogue's unwind rules can point at registers that it has already popped.
    let with_red_zone = sp.saturating_sub(RED_ZONE);
    let start = if sys::is_readable(with_red_zone) { with_red_zone } else { sp };
    let part = |start| Span { start, bytes: PARTIAL_STACK_BYTES, is_safe: false };
    match stacks.depth(sp) {
        Some(depth) if depth <= MAX_STACK_BYTES && is_readable_from(stacks, start) => {
            [Span { start, bytes: stacks.top() - start, is_safe: true }, Span::default()]
        }
        // Both ends of it are enough when one huge frame makes it so deep.
        Some(depth) if depth > MAX_STACK_BYTES => [part(start), part(stacks.top() - PARTIAL_STACK_BYTES)],
        _ => [part(start), Span::default()],
    }
}

/// Sends the recorder a sample with the stack that its `sp` is on.
pub fn send(thread: &Thread, sample: &Sample, registers: &Registers) -> Option<()> {
    let stacks = &thread.stacks;
    let mut sp = registers.sp as usize & !7;
    let mut handler = Span::default();
    if let Some(stack) =
        [stacks.alternate.get(), thread.signal_stack()].into_iter().find(|stack| stack.holds(sp))
    {
        let start = sp.saturating_sub(RED_ZONE).max(stack.low.next_multiple_of(8));
        handler = Span {
            start,
            bytes: stack.top().saturating_sub(start).min(MAX_STACK_BYTES) & !7,
            is_safe: false,
        };
        sp = stacks.interrupted.get() & !7;
    }
    let [inner, outer] = spans(stacks, sp);

    let spans = [handler, inner, outer];
    let room: usize =
        spans.iter().map(|span| span.bytes + span.bytes.div_ceil(SCRATCH_BYTES) * size_of::<Segment>()).sum();
    let mut record = Record::begin(thread, kind::SAMPLE, sample, size_of::<Registers>() + room)?;
    record.push(registers);
    for span in spans.into_iter().filter(|span| span.bytes != 0) {
        if span.is_safe {
            record.push(&Segment { address: span.start as u64, bytes: span.bytes as u64 });
            // SAFETY: its pages were probed, and a running thread's stack is not unmapped.
            unsafe { record.push_memory(span.start as *const u8, span.bytes) };
        } else {
            copy_through_kernel(thread, span, &mut record);
        }
    }
    record.finish();
    Some(())
}

/// What lies beyond a coroutine's stack is not ours, and another thread can unmap it between a
/// probe and a copy. A read from `mem` merely comes up short.
fn copy_through_kernel(thread: &Thread, span: Span, record: &mut Record) -> Option<()> {
    let memory = File::open(c"/proc/thread-self/mem", File::READ)?;
    // SAFETY: signals are blocked, and nothing that this calls uses the buffer.
    let buffer = unsafe { &mut *thread.scratch() };
    let (mut address, end) = (span.start, span.start.checked_add(span.bytes)?);
    // `mem` reads through guard pages, which would waste time and memory.
    while address < end && sys::is_readable(address) {
        let bytes = memory.read_at(buffer.get_mut(..SCRATCH_BYTES.min(end - address))?, address);
        record.push(&Segment { address: address as u64, bytes: bytes as u64 });
        record.push_bytes(buffer.get(..bytes)?);
        if bytes < SCRATCH_BYTES {
            break;
        }
        address += bytes;
    }
    Some(())
}
