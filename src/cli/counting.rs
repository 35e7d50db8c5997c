//! The flags that count calls with no rebuild.

use std::time::Instant;

use clap::Args;

use super::progress;
use crate::capture::{Counting, PlanningProgress};

#[derive(Args)]
pub struct CountingArguments {
    /// Count every call exactly, with no rebuild, by patching the code in memory. This covers the program
    /// and every module outside the system's folders
    #[arg(long)]
    count: bool,

    /// Count in these modules too, such as libz or '*' for all; implies --count
    #[arg(long, value_name = "MODULE")]
    count_in: Vec<String>,

    /// Leave the code of these modules alone; implies --count
    #[arg(long, value_name = "MODULE")]
    no_count_in: Vec<String>,
}

impl CountingArguments {
    pub fn counting(&self) -> Option<Counting> {
        let is_asked = self.count || !self.count_in.is_empty() || !self.no_count_in.is_empty();
        is_asked.then(|| Counting {
            added: self.count_in.clone(),
            left_out: self.no_count_in.clone(),
            progress: planning,
        })
    }
}

/// A bar in KiB of code, which appears if the module takes long.
fn planning() -> PlanningProgress {
    let (start, mut shown) = (Instant::now(), None);
    Box::new(move |module, done, all| {
        if start.elapsed() > progress::PATIENCE {
            let bar = shown.get_or_insert_with(|| {
                progress::bar("finding calls", all >> 10)
                    .with_message(format!("KiB of {}", crate::report::names::safe(module)))
            });
            bar.set_position(done >> 10);
        }
    })
}
