//! From the entries that a hook counted to the calls of the source.

use rustc_hash::FxHashSet;

use crate::profile::{Builder, Call, Certainty, FunctionId, LocationId, ThreadId};

/// Where a call was made, from `Resolver::call_site`.
#[derive(Clone, Copy, Debug)]
pub struct CallSite {
    pub location: LocationId,
    pub(super) in_part: bool,
}

/// The code that was entered, from `Resolver::callee`.
#[derive(Clone, Copy, Debug)]
pub struct Callee {
    pub function: FunctionId,
    pub(super) is_part: bool,
}

impl CallSite {
    /// A site in code of which nothing more is known.
    pub fn whole(location: LocationId) -> Self {
        Self { location, in_part: false }
    }
}

impl Callee {
    /// A function of which nothing more is known.
    pub fn whole(function: FunctionId) -> Self {
        Self { function, is_part: false }
    }
}

/// What a hook counted. The two ends may come from the resolvers of different modules.
#[derive(Clone, Copy, Debug)]
pub struct CountedCall {
    pub thread: ThreadId,
    pub site: Option<CallSite>,
    pub callee: Callee,
    pub count: u64,
    pub certainty: Certainty,
}

/// Adds calls to a profile. All those of one thread must be given at once.
///
/// gcc splits some functions into a head and a `.part`, and both call the hook. Going on from the
/// head into the part is no new call, whether by a call instruction or by a jump, which leaves the
/// head's own return address in place. A caller that enters the part itself has inlined the head,
/// so the calls that ended in the head went uncounted.
pub fn add_calls(builder: &mut Builder, counted: &[CountedCall]) {
    let key = |call: &CountedCall| (call.thread, call.site.map(|site| site.location), call.callee.function);
    let split: FxHashSet<_> =
        counted.iter().filter(|call| call.callee.is_part).map(|call| call.callee.function).collect();
    let into_heads: FxHashSet<_> = counted
        .iter()
        .filter(|call| !call.callee.is_part && split.contains(&call.callee.function))
        .map(key)
        .collect();
    for call in counted {
        let (thread, site, callee) = key(call);
        if call.callee.is_part {
            let in_head =
                |site: CallSite| !site.in_part && builder.profile()[site.location].function == callee;
            if call.site.is_some_and(in_head) || into_heads.contains(&key(call)) {
                continue;
            }
            builder.mark_calls_as_lower_bound(callee);
        }
        builder.call(Call { thread, site, callee, count: call.count, certainty: call.certainty });
    }
}
