//! Copying the stack of an interrupted thread without ever faulting.

use core::sync::atomic::Ordering::Relaxed;

use crate::protocol::{
    CHEAP_STACK_BYTES, FOREIGN_KIND, HOLES, Hole, MAX_STACK_BYTES, PARTIAL_STACK_BYTES, Registers, Sample,
    Segment, Slot, kind,
};
use crate::state::ring::Record;
use crate::state::thread::{SCRATCH_BYTES, Thread};
use crate::system::arch::RED_ZONE;
use crate::system::sys::{self, Advice, File, PAGE};

/// A range of addresses to copy.
#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    bytes: usize,
    /// Whether it is known to be readable. Other spans are read by the kernel.
    is_safe: bool,
}

impl Span {
    fn part(start: usize) -> Self {
        Self { start, bytes: PARTIAL_STACK_BYTES, is_safe: false }
    }

    /// Asked every time, since a coroutine with a guard page can live in a local array.
    fn is_readable(&self) -> bool {
        let (first, end) = (self.start & !(PAGE - 1), self.start + self.bytes);
        // One call does for all pages since Linux 5.14. It needs the real page size, which may be larger.
        self.bytes == 0
            || self.bytes > CHEAP_STACK_BYTES
                && sys::advise(first, end - first, Advice::CheckReadable).is_ok()
            || (first..end).step_by(PAGE).all(sys::is_readable)
    }
}

/// The spans of one stack: those around its holes, or its two ends.
type Spans = [Span; HOLES + 1];

/// What to copy for one sample. Working it out costs little, however large the stack.
pub struct Plan {
    /// The frames of a handler that runs on an alternate stack.
    handler: Span,
    /// Where the stack below those begins.
    start: usize,
    /// `None` if that is not the thread's own.
    own: Option<Spans>,
}

impl Plan {
    pub fn new(thread: &Thread, slot: &Slot, sp: usize) -> Self {
        let (stacks, mut sp, mut handler) = (&thread.stacks, sp & !7, Span::default());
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
        // An epilogue's unwind rules can point at registers that it has already popped.
        let with_red_zone = sp.saturating_sub(RED_ZONE);
        let start = if with_red_zone / PAGE == sp / PAGE || sys::is_readable(with_red_zone) {
            with_red_zone
        } else {
            sp
        };
        Self { handler, start, own: stacks.depth(sp).map(|_| own_spans(slot, start, stacks.top())) }
    }

    /// Which of the `COST_KINDS` the sample is of.
    pub fn cost_kind(&self) -> usize {
        let Some(own) = &self.own else { return FOREIGN_KIND };
        let bytes = own.iter().fold(self.handler.bytes, |sum, span| sum + span.bytes);
        (bytes.div_ceil(CHEAP_STACK_BYTES).next_power_of_two().trailing_zeros() as usize)
            .min(FOREIGN_KIND - 1)
    }

    /// Sends the recorder a sample with this stack.
    pub fn send(&self, thread: &Thread, sample: &Sample, registers: &Registers) -> Option<()> {
        let foreign = [Span::part(self.start)];
        let own =
            self.own.as_ref().filter(|spans| spans.iter().all(|span| !span.is_safe || span.is_readable()));
        let rest = own.map_or(foreign.as_slice(), |spans| spans);
        let spans = || core::iter::once(&self.handler).chain(rest).filter(|span| span.bytes != 0);
        let room: usize =
            spans().map(|span| span.bytes + span.bytes.div_ceil(SCRATCH_BYTES) * size_of::<Segment>()).sum();
        let mut record = Record::begin(thread, kind::SAMPLE, sample, size_of::<Registers>() + room)?;
        record.push(registers);
        for &span in spans() {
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
}

/// The thread's own stack from `start` to `top`, less the holes whose frames are on it.
fn own_spans(slot: &Slot, start: usize, top: usize) -> Spans {
    let mut spans = Spans::default();
    let holes = slot.holes.each_ref().map(|words| {
        let [from, end, guard_address, guard] = words.each_ref().map(|word| word.load(Relaxed));
        let hole = Hole { start: from, end, guard_address, guard };
        is_in_force(&hole, start, top).then_some((from as usize & !7, end as usize & !7))
    });
    let mut done = start;
    for span in &mut spans {
        let (end, next) = holes
            .iter()
            .flatten()
            .copied()
            .filter(|hole| hole.0 >= done && hole.1 > done)
            .min()
            .unwrap_or((top, top));
        *span = Span { start: done, bytes: end - done, is_safe: true };
        done = next;
    }
    if spans.iter().map(|span| span.bytes).sum::<usize>() > MAX_STACK_BYTES + RED_ZONE {
        // Both ends of it are enough when one huge frame makes it so deep.
        spans = Spans::default();
        [spans[0], spans[1]] = [Span::part(start), Span::part(top - PARTIAL_STACK_BYTES)];
    }
    spans
}

/// The slot is shared memory, so nothing in the hole is taken on trust.
fn is_in_force(hole: &Hole, start: usize, top: usize) -> bool {
    let (stack, guard) = (start as u64..top as u64, hole.guard_address as usize & !7);
    [hole.start, hole.end, hole.guard_address].iter().all(|address| stack.contains(address))
        && hole.start < hole.end
        && sys::is_readable(guard)
        // SAFETY: it was just probed, and a running thread's stack is not unmapped.
        && unsafe { *(guard as *const u64) } == hole.guard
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
