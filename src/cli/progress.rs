//! Progress of long jobs, shown only when standard error is a terminal.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::debug_files::DebugFlags;
use crate::error::Result;
use crate::load;
use crate::profile::Profile;

/// A job that ends sooner than this shows no bar, which would only flicker.
pub const PATIENCE: Duration = Duration::from_millis(300);

/// A bar of `steps` steps that clears itself when dropped.
pub fn bar(label: &'static str, steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {wide_msg}");
    ProgressBar::new(steps)
        .with_style(style.expect("the template is valid"))
        .with_prefix(label)
        .with_finish(ProgressFinish::AndClear)
}

/// Reads and sums a command's operands, with a bar if that takes long.
pub fn load(operands: &[PathBuf]) -> Result<Profile> {
    load_with(operands, &DebugFlags::default())
}

pub fn load_with(operands: &[PathBuf], flags: &DebugFlags) -> Result<Profile> {
    load::load_with(operands, &mut flags.sources()?, reading())
}

/// What to tell how many profiles have been read, and of how many. Dropping it clears its bar.
pub fn reading() -> impl FnMut(usize, usize) {
    let start = Instant::now();
    let mut shown = None;
    move |done, all| {
        if start.elapsed() > PATIENCE {
            let bar = shown.get_or_insert_with(|| bar("reading profiles", all as u64));
            bar.set_position(done as u64);
        }
    }
}
