//! Structs that cross the memory file as plain words.

/// Declares structs made of 64-bit words, which the recorder can rebuild from any bytes.
macro_rules! word_structs {
    ($($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $field:ident,)* })*) => {$(
        $(#[$about])*
        #[repr(C)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name { $($(#[$doc])* pub $field: u64,)* }

        impl super::Words for $name {
            fn from_words(mut next: impl FnMut() -> Option<u64>) -> Option<Self> {
                Some(Self { $($field: next()?,)* })
            }
        }
    )*};
}
pub(super) use word_structs;

pub trait Words: Copy {
    fn from_words(next: impl FnMut() -> Option<u64>) -> Option<Self>;
}
