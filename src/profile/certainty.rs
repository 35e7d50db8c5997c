//! What a count of calls is: exact, a lower bound, one whose caller was inferred, or unknown.

use super::{Call, Module, Profile};

/// How far the count of an arc can be trusted. A sum is as doubtful as its most doubtful part, which
/// is the greatest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Certainty {
    #[default]
    Exact,
    /// The caller may also have reached the callee by ways that were not counted.
    LowerBound,
    /// The callee was entered this often, but perhaps by a tail jump that leaves no trace of who made it.
    InferredCaller,
}

impl Certainty {
    pub const ALL: [Self; 3] = [Self::Exact, Self::LowerBound, Self::InferredCaller];
}

impl Module {
    /// Whether calls to its functions were counted, by either means.
    pub fn counts_calls(&self) -> bool {
        self.instrumented || self.patched
    }
}

impl Profile {
    /// What the count in a row is, given what is known of its callee. A call into a module that was not
    /// counted is counted where it is made, and so can be exact although the callee's total is not.
    pub fn certainty(&self, call: &Call) -> Certainty {
        let callee = &self[call.callee];
        let is_counted_at_site = !self[callee.module].counts_calls()
            && call.site.is_some_and(|site| self[self[self[site].function].module].patched);
        let lacks_calls = callee.calls_are_lower_bound && !is_counted_at_site;
        call.certainty.max(if lacks_calls { Certainty::LowerBound } else { Certainty::Exact })
    }

    /// The modules whose code was patched to count calls, programs first.
    pub fn patched_modules(&self) -> Vec<&Module> {
        let mut modules: Vec<_> = self.modules.iter().filter(|module| module.patched).collect();
        modules.sort_by_key(|module| (!module.is_executable, module.name()));
        modules
    }
}
