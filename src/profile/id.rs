//! Typed indices into a profile's tables, and typed addresses.

use super::model::{Function, Location, Module, Process, Profile, Run, SourceFile, Stack, Thread};

/// An address as the object file states it: the only kind that a symbol table accepts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkAddr(pub u64);

macro_rules! ids {
    ($($id:ident => $table:ident: $row:ty),* $(,)?) => {$(
        #[doc = concat!("An index into `Profile::", stringify!($table), "`: `profile[id]` gives the row.")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl $id {
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::ops::Index<$id> for Profile {
            type Output = $row;

            fn index(&self, id: $id) -> &$row {
                &self.$table[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for Profile {
            fn index_mut(&mut self, id: $id) -> &mut $row {
                &mut self.$table[id.index()]
            }
        }
    )*};
}

ids! {
    RunId => runs: Run,
    ProcessId => processes: Process,
    ThreadId => threads: Thread,
    ModuleId => modules: Module,
    FileId => files: SourceFile,
    FunctionId => functions: Function,
    LocationId => locations: Location,
    StackId => stacks: Stack,
}
