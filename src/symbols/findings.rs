//! Findings about a module's debug information.

use super::{DebugInfo, Image};
use crate::profile::Finding;

/// Tells of debug information that was given up while addresses were being named.
pub fn abandoned_dwarf(image: &Image) -> Option<Finding> {
    image.debug_info().is_some_and(DebugInfo::is_abandoned).then(|| {
        let evidence = format!(
            "The debug information of {} would take time or memory out of all proportion to its size, so \
             source lines and inlined functions are missing.",
            image.path().file_name().unwrap_or_default().display()
        );
        Finding::fault("module-unreadable", evidence).cure("It may be damaged: build it again.")
    })
}
