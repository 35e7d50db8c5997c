//! Which part of a run was recorded.

use std::ops::Range;

use super::Run;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Coverage {
    #[default]
    Whole,
    /// In seconds from the start of the program, or from attaching. There are none if it never began.
    Stretches(Vec<Range<f64>>),
    /// It began paused, and the program resumed it with `moncontrol`, at times that are not known.
    ChosenByProgram,
}

impl Coverage {
    pub fn is_whole(&self) -> bool {
        *self == Self::Whole
    }

    pub fn stretches(&self) -> Option<&[Range<f64>]> {
        match self {
            Self::Stretches(stretches) => Some(stretches),
            Self::Whole | Self::ChosenByProgram => None,
        }
    }
}

impl Run {
    /// Whether the recording ended before the program because the user had asked for a part only.
    pub fn was_left_running(&self) -> bool {
        self.ending.is_none() && (self.attached_pid.is_some() || !self.coverage.is_whole())
    }
}
