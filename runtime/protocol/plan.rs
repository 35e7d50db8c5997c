//! A plan for counting the calls of one module, in the form that is cached and given to the runtime.
//!
//! It begins with its [`Field`]s and the offset of each [`Part`], all as 64-bit words. The code of
//! the stubs follows, and then tables whose rows are 32-bit words. An *offset* counts from the start
//! of the plan, and an *address* is one of the module's link addresses.
//!
//! The runtime maps the stubs within a jump's reach of the module, with [`Field::DataBytes`] of data just
//! below them. [`aarch64`](super::aarch64) has what is special to that processor.

/// The size of a page on x86-64.
pub const PAGE_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub enum Field {
    /// A multiple of the page size.
    DataBytes,
    /// How much of each thread's counters the module takes.
    CounterBytes,
    /// The lowest and the highest address that the stubs must be able to reach.
    ReachStart,
    ReachEnd,
    /// Not 0 if the module has the loader enforce its landing marks, on AArch64.
    AsksForBti,
    /// The [`checksum`] of the module's code as it is in the file.
    Checksum,
}

/// The runtime gets the parts before `Functions`. The rest serve the recorder.
#[derive(Clone, Copy)]
pub enum Part {
    Stubs,
    /// The code in each executable segment: address and length.
    Segments,
    /// A 32-bit field of the stubs: its offset times 4, plus the kind of [`relocation`].
    Relocations,
    /// A branch of the module that is to lead to a stub: the address of its last four bytes, and the offset.
    /// On AArch64 it can be any instruction, which a branch then replaces.
    Redirects,
    /// Other bytes to change: the address, then up to three bytes with their number in the top byte.
    Writes,
    /// From an offset on, sorted: the offset times 4 plus the kind of [`Origin`], and an address.
    Origins,
    Functions,
    Sites,
    Gates,
    Jumps,
    Islands,
    Names,
}

pub const FIELDS: usize = Field::Checksum as usize + 1;
pub const PARTS: usize = Part::Names as usize + 1;
/// The last word is the offset at which the last part ends.
pub const HEAD_BYTES: usize = 8 * (FIELDS + PARTS + 1);

/// What the runtime adds to a field of the stubs.
pub mod relocation {
    /// The module's load bias, less the address of the stubs.
    pub const MODULE: u32 = 0;
    /// Where the module's counters begin among those of a thread.
    pub const COUNTER: u32 = 1;
    /// Where the runtime's thread-local block is, from the thread pointer.
    pub const LOCAL: u32 = 2;
    /// As `MODULE`, to the distance in an instruction of AArch64.
    pub const INSTRUCTION: u32 = 3;
}

/// Offsets within the data below the stubs, on x86-64.
pub mod data {
    /// A copy of the multiplier of keys, alone on a page that a fork wipes.
    pub const MULTIPLIER: usize = 0;
    /// The addresses of the runtime's routines.
    pub const ENTRY_MISS: usize = super::PAGE_BYTES;
    pub const GATE_MISS: usize = ENTRY_MISS + 8;
    pub const WATCH: usize = GATE_MISS + 8;
    /// A word for each gate: where it jumps to.
    pub const DESTINATIONS: usize = WATCH + 8;
}

/// The stubs keep rax and rcx this far below the stack pointer: at the far end of the red zone, which
/// is the least likely part to be in use if what looks like a function is none.
pub const SAVED_RAX: usize = 128;
pub const SAVED_RCX: usize = 120;

/// The stub of a patched entry counts for this many bytes on x86-64, and then goes on with the function.
pub const ENTRY_COUNTING_BYTES: usize = 71;

/// What a gate tells the runtime when it misses. A gate is the code through which all of a module's
/// counted calls by one slot of the global offset table go. Each field but `binding` is a distance
/// from the start of this struct.
#[repr(C, packed)]
pub struct GateMiss {
    pub slot: i32,
    /// What the slot holds until the loader has bound it.
    pub unbound: i32,
    pub destination: i32,
    /// Where to go on: through `destination`, or by the module's own way.
    pub resume_bound: i32,
    pub resume_unbound: i32,
    /// The place of the gate's `Binding` among the thread's counters.
    pub binding: u32,
}

/// What an instruction of the stubs stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// It is a copy of the module's instruction at this address.
    Moved(u32),
    /// It is our own work, and the stack is as it would be at this address.
    Counting(u32),
    /// It is our own work on the way to a callee that is not known yet. The return address is on top.
    Calling,
    /// As `Counting`, or as `Calling` if the address is 0, but with x29 and x30 pushed, on AArch64.
    Saved(u32),
}

impl Origin {
    pub fn row(self, offset: u32) -> [u32; 2] {
        match self {
            Self::Moved(address) => [offset << 2, address],
            Self::Counting(address) => [offset << 2 | 1, address],
            Self::Calling => [offset << 2 | 2, 0],
            Self::Saved(address) => [offset << 2 | 3, address],
        }
    }
}

/// A table with `N` words to a row.
#[derive(Clone, Copy)]
pub struct Rows<'a, const N: usize>(&'a [[[u8; 4]; N]]);

impl<'a, const N: usize> Rows<'a, N> {
    pub fn count(self) -> usize {
        self.0.len()
    }

    pub fn get(self, index: usize) -> Option<[u32; N]> {
        Some(self.0.get(index)?.map(u32::from_le_bytes))
    }

    pub fn iter(self) -> impl Iterator<Item = [u32; N]> + use<'a, N> {
        self.0.iter().map(|row| row.map(u32::from_le_bytes))
    }

    /// In a table that is sorted by its first column, the number of rows in which that is below `key`.
    pub fn count_below(self, key: u64) -> usize {
        self.0
            .partition_point(|row| row.first().is_some_and(|&word| u64::from(u32::from_le_bytes(word)) < key))
    }
}

/// Reads a plan. Whatever lies outside the bytes reads as empty.
#[derive(Clone, Copy)]
pub struct PlanBytes<'a>(pub &'a [u8]);

impl<'a> PlanBytes<'a> {
    fn word(self, index: usize) -> u64 {
        self.0.as_chunks().0.get(index).map_or(0, |&word| u64::from_le_bytes(word))
    }

    pub fn field(self, field: Field) -> u64 {
        self.word(field as usize)
    }

    pub fn start_of(self, part: Part) -> usize {
        self.word(FIELDS + part as usize) as usize
    }

    pub fn end_of(self, part: Part) -> usize {
        self.word(FIELDS + part as usize + 1) as usize
    }

    pub fn part(self, part: Part) -> &'a [u8] {
        self.0.get(self.start_of(part)..self.end_of(part)).unwrap_or_default()
    }

    pub fn rows<const N: usize>(self, part: Part) -> Rows<'a, N> {
        Rows(self.part(part).as_chunks().0.as_chunks().0)
    }

    /// `None` outside the stubs.
    pub fn origin(self, offset: u64) -> Option<Origin> {
        let rows = self.rows::<2>(Part::Origins);
        let offset = Some(offset).filter(|&offset| offset < self.end_of(Part::Stubs) as u64)?;
        let [start, address] = rows.get(rows.count_below((offset + 1) << 2).checked_sub(1)?)?;
        Some(match start & 3 {
            0 => Origin::Moved(address.wrapping_add((offset as u32).wrapping_sub(start >> 2))),
            1 => Origin::Counting(address),
            2 => Origin::Calling,
            _ => Origin::Saved(address),
        })
    }
}

/// Folds `bytes` into `sum`. Every step can be undone, so a change to any one word changes the result.
pub fn checksum(sum: u64, bytes: &[u8]) -> u64 {
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(super::KEY_MULTIPLIER).rotate_left(29);
    // Four lanes keep the processor's multiplier busy.
    let (blocks, rest) = bytes.as_chunks::<32>();
    let mut lanes = [0; 4];
    for block in blocks {
        for (lane, &word) in lanes.iter_mut().zip(block.as_chunks().0) {
            *lane = mix(*lane, u64::from_le_bytes(word));
        }
    }
    lanes.into_iter().chain(rest.iter().map(|&byte| byte.into())).fold(sum, mix)
}
