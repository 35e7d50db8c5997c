//! Findings about a module's debug information.

use super::Image;
use crate::profile::Finding;

/// Tells of debug information that was given up while addresses were being named.
pub fn abandoned_dwarf(image: &Image) -> Option<Finding> {
    image.debug_info().is_some_and(|debug_info| debug_info.is_abandoned()).then(|| {
        let evidence = format!(
            "The debug information of {} would take time or memory out of all proportion to its size, so \
             source lines and inlined functions are missing.",
            image.path().file_name().unwrap_or_default().display()
        );
        Finding::fault("module-unreadable", evidence).cure("It may be damaged: build it again.")
    })
}

/// Tells of a `.dwo` file that was wanted while addresses were being named.
pub fn missing_split_dwarf(image: &Image) -> Option<Finding> {
    let evidence = format!(
        "{} was built with split debug information, but {} is gone or from another build. So inlined \
         functions are missing, and their lines are listed under the functions that hold them.",
        image.path().file_name().unwrap_or_default().display(),
        image.debug_info()?.missing_split_file()?.display()
    );
    let cure = "Keep the .dwo files of this build, or put them or their .dwp package beside the program.";
    Some(Finding::advice("split-dwarf-missing", evidence).cure(cure))
}
