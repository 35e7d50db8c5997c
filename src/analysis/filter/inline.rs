//! Giving inlined functions frames of their own.

use crate::profile::{Inlined, Location, LocationId, Profile};

/// Splits each location in inlined code into one for its host and one for each inlined function.
pub fn expand_inlined(mut profile: Profile) -> Profile {
    // A gmon file has no stacks, so a frame above the sampled one would be taken for a measurement,
    // and a call moved into inlined code would cut its host off from the time below it.
    let has_stacks = profile.has_stacks();
    let mut frames: Vec<Vec<LocationId>> = Vec::with_capacity(profile.locations.len());
    for at in 0..profile.locations.len() {
        let address = profile.locations[at].address;
        let mut chain = vec![LocationId::new(at)];
        for Inlined { function, line } in std::mem::take(&mut profile.locations[at].inlined) {
            // Inlined copies run without calling the hook.
            profile[function].calls_are_lower_bound = true;
            chain.push(LocationId::new(profile.locations.len()));
            profile.locations.push(Location { address, function, line, inlined: Vec::new() });
        }
        if !has_stacks {
            chain.drain(..chain.len() - 1);
        }
        frames.push(chain);
    }
    for call in profile.calls.iter_mut().filter(|_| has_stacks) {
        call.site = call.site.and_then(|site| frames[site.index()].last().copied());
    }
    super::rewrite_stacks(&mut profile, |location| frames[location.index()].iter().copied(), None);
    profile
}
