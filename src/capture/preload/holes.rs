//! Finding the large frames of a stack, so that the runtime need not copy their insides.
//!
//! The unwinder reads a few words of each frame. A long stretch between two words that it read is a
//! local array, which it will not need while the same call is on the stack. The return address of that
//! call tells the runtime whether it is.

use std::sync::atomic::Ordering::Relaxed;

use crate::convert::unwind::StackMemory;
use crate::protocol::{HOLES, Hole, Slot};

/// Smaller stretches are not worth a hole, and smaller stacks not worth a look.
pub const LEAST_BYTES: u64 = 16 << 10;
/// Copied at either end, since an array of variable length moves the frames below it.
const MARGIN_BYTES: u64 = 2 << 10;

/// Stack memory that remembers what was asked of it.
pub struct Watched<M> {
    memory: M,
    /// The address and the value of each word that lay above all before it.
    climb: Vec<(u64, u64)>,
    missed: Option<u64>,
}

impl<M> Watched<M> {
    pub fn new(memory: M, sp: u64) -> Self {
        Self { memory, climb: vec![(sp, 0)], missed: None }
    }
}

impl<M: StackMemory> StackMemory for Watched<M> {
    fn word(&mut self, address: u64) -> Option<u64> {
        let word = self.memory.word(address);
        match word {
            // A frame's words come in any order, so those a little below the highest count too.
            Some(word)
                if self.climb.last().is_some_and(|last| address.saturating_add(MARGIN_BYTES) > last.0) =>
            {
                self.climb.push((address, word));
            }
            Some(_) => {}
            None => self.missed = self.missed.or(Some(address)),
        }
        word
    }
}

/// The holes that one thread has been told of.
#[derive(Default)]
pub struct Holes {
    /// The most recently found last.
    told: Vec<Hole>,
    /// The guards, as address and value, under which a hole hid something that was needed.
    failed: Vec<(u64, u64)>,
}

impl Holes {
    /// Learns from one walk, and tells the thread. `is_code` recognises a return address.
    pub fn learn<M>(&mut self, slot: &Slot, walk: Watched<M>, is_code: impl Fn(u64) -> bool) {
        if self.update(walk, is_code) {
            for (index, words) in slot.holes.iter().enumerate() {
                let Hole { start, end, guard_address, guard } =
                    self.told.get(index).copied().unwrap_or_default();
                words
                    .iter()
                    .zip([start, end, guard_address, guard])
                    .for_each(|(to, word)| to.store(word, Relaxed));
            }
        }
    }

    /// Returns whether anything changed.
    fn update<M>(
        &mut self,
        Watched { mut climb, missed, .. }: Watched<M>,
        is_code: impl Fn(u64) -> bool,
    ) -> bool {
        /// A program whose holes keep failing gets no more.
        const MOST_FAILURES: usize = 64;
        let before = self.told.clone();
        climb.sort_unstable();
        if let Some(missed) = missed {
            let failed = self.told.extract_if(.., |hole| (hole.start..hole.end).contains(&missed));
            self.failed.extend(failed.map(|hole| (hole.guard_address, hole.guard)));
        }
        let mut found: Vec<_> =
            (1..climb.len()).filter_map(|above| hole_below(&climb, above, &is_code)).collect();
        found.retain(|hole| {
            self.failed.len() < MOST_FAILURES && !self.failed.contains(&(hole.guard_address, hole.guard))
        });
        found.sort_by_key(|hole| std::cmp::Reverse(hole.end - hole.start));
        for mut hole in found.into_iter().take(HOLES) {
            let is_same_call =
                |known: &Hole| (known.guard_address, known.guard) == (hole.guard_address, hole.guard);
            // What holds for every walk so far holds for an array whose length varies.
            if let Some(known) = self.told.iter_mut().find(|known| is_same_call(known)) {
                (hole.start, hole.end) = (hole.start.max(known.start), hole.end.min(known.end));
                *known = hole;
            } else {
                self.told.push(hole);
            }
        }
        self.told.drain(..self.told.len().saturating_sub(HOLES));
        self.told != before
    }
}

/// The hole between `climb[above]` and the word before it, if they are far enough apart.
fn hole_below(climb: &[(u64, u64)], above: usize, is_code: impl Fn(u64) -> bool) -> Option<Hole> {
    let (start, end) = (climb[above - 1].0, climb[above].0);
    if end - start < LEAST_BYTES {
        return None;
    }
    let is_return = |word: &&(u64, u64)| is_code(word.1);
    // A function's return address is above its locals on x86-64, and below them on AArch64.
    let &(guard_address, guard) = if cfg!(target_arch = "aarch64") {
        climb[..above].iter().rfind(is_return)
    } else {
        climb[above..].iter().find(is_return)
    }?;
    Some(Hole { start: start + MARGIN_BYTES, end: end - MARGIN_BYTES, guard_address, guard })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Has a return address in each word outside a range.
    struct Without(std::ops::Range<u64>);

    impl StackMemory for Without {
        fn word(&mut self, address: u64) -> Option<u64> {
            (!self.0.contains(&address)).then_some(0x400000)
        }
    }

    fn walk(holes: &mut Holes, left_out: std::ops::Range<u64>, addresses: &[u64]) -> Vec<(u64, u64)> {
        let mut memory = Watched::new(Without(left_out), 0x10000);
        addresses.iter().for_each(|&address| _ = memory.word(address));
        holes.update(memory, |word| word == 0x400000);
        holes.told.iter().map(|hole| (hole.start, hole.end)).collect()
    }

    #[test]
    fn a_hole_that_hid_a_frame_is_never_offered_again() {
        let (mut holes, large_frame) = (Holes::default(), [0x10008, 0x90008, 0x90000, 0x90100]);
        assert_eq!(walk(&mut holes, 0..0, &[0x10008, 0x11000]), []);
        assert_eq!(walk(&mut holes, 0..0, &large_frame), [(0x10808, 0x8f800)]);
        assert_eq!(walk(&mut holes, 0x10808..0x8f800, &large_frame), [(0x10808, 0x8f800)]);
        assert_eq!(walk(&mut holes, 0x10808..0x8f800, &[0x10008, 0x12000]), []);
        assert_eq!(walk(&mut holes, 0..0, &large_frame), []);
    }
}
