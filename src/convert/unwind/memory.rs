//! The words of a stack.

pub trait StackMemory {
    fn word(&mut self, address: u64) -> Option<u64>;
}

pub fn word_at(bytes: &[u8], offset: u64) -> Option<u64> {
    Some(u64::from_ne_bytes(*bytes.get(usize::try_from(offset).ok()?..)?.first_chunk()?))
}

/// Copies of parts of a stack, each with its address.
pub struct Copied<'a>(pub Vec<(u64, &'a [u8])>);

impl StackMemory for Copied<'_> {
    fn word(&mut self, address: u64) -> Option<u64> {
        self.0.iter().find_map(|&(start, bytes)| word_at(bytes, address.checked_sub(start)?))
    }
}
