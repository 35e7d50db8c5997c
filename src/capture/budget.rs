//! How much memory the recorder may use.

use std::path::Path;

use rustix::process::{Resource, getrlimit};

use crate::profile::coarsen::Budget;

/// With less than this, few programs' stacks would stay whole. The recorder then takes its chance.
const LEAST_BYTES: u64 = 16_000_000;
/// The program needs the machine's memory, and its control group's, more than the recorder does.
const PARTS_OF_SHARED_MEMORY: u64 = 4;
/// The recorder's code, its threads' stacks and the files that it maps take about this much address space.
const MAPPED_BYTES: u64 = 64_000_000;

/// The usual budget, or less under a limit.
pub fn memory_budget() -> Budget {
    let own = [Resource::As, Resource::Data].map(|resource| getrlimit(resource).current);
    if own[0].is_some() {
        crate::sys::recording::use_one_heap();
    }
    let own = own.into_iter().flatten().map(|limit| limit.saturating_sub(MAPPED_BYTES) / 2);
    let machine = rustix::system::sysinfo();
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let shared = group_limit(&groups, Path::new("/sys/fs/cgroup"))
        .into_iter()
        .chain([machine.totalram * u64::from(machine.mem_unit)])
        .map(|limit| limit / PARTS_OF_SHARED_MEMORY);
    Budget { bytes: own.chain(shared).fold(Budget::USUAL.bytes, u64::min).max(LEAST_BYTES) }
}

/// The tightest limit of the control groups in `listing`, or of any above them, as mounted at `root`.
fn group_limit(listing: &str, root: &Path) -> Option<u64> {
    let tightest = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => (root.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (root.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let limit =
            |group: &Path| std::fs::read_to_string(mount.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
    };
    listing.lines().filter_map(tightest).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_group_counts_in_either_version() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/step/memory.max", "max\n"),
            ("job/memory.max", "700\n"),
            ("memory.max", "900\n"),
            ("memory/old/memory.limit_in_bytes", "800\n"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(group_limit("0::/job/step\n", root.path()), Some(700));
        assert_eq!(group_limit("0::/unseen\n", root.path()), Some(900));
        assert_eq!(group_limit("5:cpu:/job\n4:memory:/old\n", root.path()), Some(800));
        assert_eq!(group_limit("5:cpu:/job\n", root.path()), None);
    }
}
