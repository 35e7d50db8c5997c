//! Whether a file's code was optimised: as its DWARF states, or else as its symbols and code suggest.

use object::Architecture;

use super::clones;
use super::image::Image;
use crate::code::x86;

/// Enough to tell how a program of any size was compiled.
const MAX_FUNCTIONS_TO_JUDGE: usize = 500;
/// The start-up code that every program gets ready-made, where its names have no leading underscore.
const START_UP: [&str; 4] = ["frame_dummy", "register_tm_clones", "deregister_tm_clones", "atexit"];

impl Image {
    /// Whether the compiler optimised most of it; `None` if nothing tells.
    pub fn is_optimised(&self) -> Option<bool> {
        let linkage = self.facts();
        // A system library's debug file takes too long to open for this alone.
        let is_worth_reading = linkage.is_executable || self.has_own_dwarf();
        let stated = is_worth_reading.then(|| self.debug_info()?.is_optimised()).flatten();
        // In a static program, clones may be the C library's.
        let has_clones = || self.functions().iter().any(|code| clones::split(&code.symbol).is_derived);
        let is_naive = || linkage.is_executable && !self.is_stripped() && self.looks_unoptimised();
        let guessed = || if has_clones() { Some(true) } else { is_naive().then_some(false) };
        stated.or_else(|| if linkage.is_static { None } else { guessed() })
    }

    /// Whether nearly all its functions have the habits of -O0. This is for programs without DWARF.
    fn looks_unoptimised(&self) -> bool {
        let is_users = |&index: &usize| {
            let symbol = &*self.functions()[index].symbol;
            let is_reserved =
                symbol.starts_with(['_', '.']) && !symbol.starts_with("_Z") && !symbol.contains("_MOD_");
            !is_reserved && !symbol.ends_with("@plt") && !START_UP.contains(&symbol)
        };
        let count = self.functions().len();
        let sample = (0..count).step_by(count / MAX_FUNCTIONS_TO_JUDGE + 1).filter(is_users);
        let (judged, naive) = sample.fold((0, 0), |(judged, naive), index| {
            (judged + 1, naive + usize::from(x86::looks_unoptimised(self.code_of(index))))
        });
        self.machine() == Architecture::X86_64 && judged > 0 && naive * 10 >= judged * 7
    }
}
