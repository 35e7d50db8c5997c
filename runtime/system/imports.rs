//! All that the runtime takes from the C library and the loader.
//!
//! The library to preload names no other library and no symbol version, and what it imports is
//! optional. So every loader accepts it in silence, whichever C library the program has, or none.

use core::ffi::{c_int, c_uint, c_ulong};

#[cfg(not(static_link))]
pub use next::Next;

/// Declares functions that give the address of a variable, or 0 if there is none of that name.
macro_rules! variables {
    ($($name:ident),*) => {$(
        // Stable Rust cannot declare a weak import.
        core::arch::global_asm!(
            concat!(".weak ", stringify!($name)),
            ".pushsection .data.rel.ro.arcprof_imports, \"aw\", @progbits",
            ".balign 8",
            concat!(".globl arcprof_import_", stringify!($name)),
            concat!(".hidden arcprof_import_", stringify!($name)),
            concat!("arcprof_import_", stringify!($name), ": .quad ", stringify!($name)),
            ".popsection",
        );

        pub fn $name() -> usize {
            unsafe extern "C" {
                #[link_name = concat!("arcprof_import_", stringify!($name))]
                safe static ADDRESS: usize;
            }
            ADDRESS
        }
    )*};
}

variables!(__environ, __libc_stack_end);
#[cfg(not(static_link))]
variables!(_r_debug, _dl_debug_addr);

/// Declares functions that call the next definition of their name, and `find`, which looks those up.
/// In a static program the linker finds them, under the name with `$prefix` before it.
macro_rules! next_definitions {
    ($prefix:literal; $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        #[cfg(static_link)]
        unsafe extern "C" {$(
            #[link_name = concat!($prefix, stringify!($name))]
            pub(crate) fn $name($($argument: $type),*) -> $result;
        )*}

        $(
            #[cfg(not(static_link))]
            pub(crate) mod $name {
                use crate::system::imports::Next;

                pub static NEXT: Next = Next::new(concat!(stringify!($name), "\0"));
            }

            #[cfg(not(static_link))]
            pub(crate) unsafe fn $name($($argument: $type),*) -> $result {
                // SAFETY: the next definition has the same signature and contract.
                unsafe { core::mem::transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>($name::NEXT.or_failure())($($argument),*) }
            }
        )*

        #[cfg(not(static_link))]
        pub fn find() {
            $($name::NEXT.get();)*
        }
    };
}
pub(crate) use next_definitions;

/// Room for a `pthread_attr_t`.
pub type ThreadAttributes = [usize; 8];

next_definitions! {
    "";
    fn getauxval(kind: c_ulong) -> c_ulong;
    fn __errno_location() -> *mut c_int;
    fn __register_atfork(prepare: usize, parent: usize, child: extern "C" fn(), library: usize) -> c_int;
    fn siglongjmp(target: usize, value: c_int) -> !;
    fn pthread_key_create(key: *mut c_uint, destructor: extern "C" fn(usize)) -> c_int;
    fn pthread_setspecific(key: c_uint, value: usize) -> c_int;
    fn pthread_attr_init(attributes: *mut ThreadAttributes) -> c_int;
    fn pthread_attr_getstacksize(attributes: *const ThreadAttributes, bytes: *mut usize) -> c_int;
}

/// Whether the program has glibc, and one that is new enough.
pub fn has_glibc() -> bool {
    #[cfg(not(static_link))]
    if getauxval::NEXT.get().and(__register_atfork::NEXT.get()).is_none() {
        return false;
    }
    __libc_stack_end() != 0
}

/// The top of the main thread's stack; 0 if unknown.
pub fn main_stack_top() -> usize {
    // SAFETY: null, or a word that the loader sets before any constructor runs.
    unsafe { (__libc_stack_end() as *const usize).as_ref() }.copied().unwrap_or(0)
}

#[cfg(not(static_link))]
mod next {
    use core::ffi::{CStr, c_int};
    use core::sync::atomic::AtomicUsize;
    use core::sync::atomic::Ordering::Relaxed;

    use crate::system::libraries::{self, Version};

    /// The definition of a function in the first library after ours that has one.
    pub struct Next {
        name: &'static str,
        version: Version,
        address: AtomicUsize,
    }

    impl Next {
        /// `name` ends in a NUL.
        pub const fn new(name: &'static str) -> Self {
            Self::of_version(name, Version::Default)
        }

        pub const fn of_version(name: &'static str, version: Version) -> Self {
            Self { name, version, address: AtomicUsize::new(0) }
        }

        #[inline(never)]
        pub fn get(&self) -> Option<usize> {
            if self.address.load(Relaxed) == 0 {
                // SAFETY: the constructor makes these searches, before there is a second thread. The
                // only ones left for later are for an old glibc's thread library, which must be found
                // before there can be one.
                let found = unsafe { libraries::after_ours() }.find_map(|library| {
                    library.function(CStr::from_bytes_until_nul(self.name.as_bytes()).ok()?, self.version)
                });
                self.address.store(found?, Relaxed);
            }
            Some(self.address.load(Relaxed))
        }

        /// Before glibc 2.34 a program need not have the thread functions. One that looks for them
        /// finds our wrappers, which then fail as such functions do.
        pub fn or_failure(&self) -> usize {
            extern "C" fn not_implemented() -> c_int {
                38
            }
            self.get().unwrap_or(not_implemented as *const () as usize)
        }
    }
}
