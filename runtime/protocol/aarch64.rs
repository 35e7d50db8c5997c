//! What the plans for AArch64 and the runtime agree on, beside what [`plan`](super::plan) says.
//!
//! The stubs begin with a way into each [`Routine`]. A stub pushes x29 and x30, calls that with `bl`, and pops
//! them. One more instruction follows, and then the routine's operand.

use super::plan::HEAD_BYTES;

/// The largest size of a page.
pub const PAGE_BYTES: usize = 64 << 10;
/// A jump reaches 2 to the power of this, in either direction.
pub const REACH_BITS: u32 = 27;
/// The stub of a patched entry counts for this many bytes, and then goes on with the function.
pub const ENTRY_COUNTING_BYTES: usize = 20;

pub const JUMP: u32 = 0x1400_0000;
pub const CALL: u32 = 0x9400_0000;
pub const ADRP: u32 = 0x9000_0000;
const JUMP_DISTANCE: u32 = 0x03ff_ffff;

#[derive(Clone, Copy)]
pub enum Routine {
    /// Its operand is the place of the counter.
    CountSite,
    /// Its operand is the entry's name.
    CountEntry,
    /// Its operand is a `GateMiss`.
    PassGate,
}

impl Routine {
    pub const ALL: [Self; 3] = [Self::CountSite, Self::CountEntry, Self::PassGate];

    /// Of the way into it: two instructions, and its address.
    pub const fn offset(self) -> usize {
        HEAD_BYTES + 16 * self as usize
    }
}

/// A `b`, `bl` or `adrp` that names an address `bytes` further on. What does not fit wraps around, so the
/// distance can be added in parts.
pub fn displaced(word: u32, bytes: i64) -> u32 {
    if word & 0x9f00_0000 == ADRP {
        let pages = (word >> 3 & 0x1f_fffc | word >> 29 & 3).wrapping_add((bytes >> 12) as u32);
        word & 0x9f00_001f | (pages & 3) << 29 | (pages & 0x1f_fffc) << 3
    } else {
        word & !JUMP_DISTANCE | word.wrapping_add((bytes >> 2) as u32) & JUMP_DISTANCE
    }
}

/// What replaces `word` to lead to a stub `bytes` further on. Only a call stays one.
pub fn redirected(word: u32, bytes: i64) -> u32 {
    displaced(if word & !JUMP_DISTANCE == CALL { CALL } else { JUMP }, bytes)
}

/// How far `word` leads, if it is a `b`.
pub fn jump_distance(word: u32) -> Option<isize> {
    (word & !JUMP_DISTANCE == JUMP).then_some(((word << 6).cast_signed() >> 4) as isize)
}

pub fn is_bti(word: u32) -> bool {
    word & 0xffff_ff3f == 0xd503_241f
}

/// `paciasp` or `pacibsp`
pub fn signs_return_address(word: u32) -> bool {
    word & 0xffff_ffbf == 0xd503_233f
}

/// Whether an indirect call may have to land on it. The patch of an entry goes after such a mark.
pub fn is_landing_mark(word: u32) -> bool {
    is_bti(word) || signs_return_address(word)
}

/// Whether the note in a module's `PT_GNU_PROPERTY` has the loader enforce its landing marks.
pub fn asks_for_bti(note: &[u8]) -> bool {
    const FEATURES: u32 = 0xc000_0000;
    let mut properties = note.get(16..).unwrap_or_default().as_chunks::<8>().0;
    while let [head, rest @ ..] = properties {
        let head = u64::from_le_bytes(*head);
        if head as u32 == FEATURES {
            return rest.first().is_some_and(|value| value[0] & 1 != 0);
        }
        properties = rest.get((head >> 32).div_ceil(8) as usize..).unwrap_or_default();
    }
    false
}
