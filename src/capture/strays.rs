//! Finding the program's descendants that can have nothing preloaded, so that perf events can take over.
//!
//! The recorder walks the family tree in `/proc`. Events inherited by the whole family would miss no
//! instant of such a process, but would make every thread and process of every recording dearer to start.

use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use rustix::time::{ClockId, clock_gettime};

use super::procfs::Task;
use super::program::Obstacle;
use crate::convert::objects::FileVersion;
use crate::symbols::Image;

/// Which capture has a process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeper {
    /// It may have gone on to another program since.
    Runtime,
    PerfEvents,
    Nobody,
}

pub struct Stray {
    pub pid: u32,
    /// `None` if it could have had the runtime, but its parent was in no position to pass that on.
    pub obstacle: Option<Obstacle>,
}

pub struct Strays {
    next_walk: Instant,
    /// By executable.
    obstacles: FxHashMap<FileVersion, Option<Obstacle>>,
    /// The processes that have been returned, with the executable that each had then.
    found: FxHashSet<(u32, FileVersion)>,
}

fn own_cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// The runtime leaves such a process alone, and so do we. Valgrind's tools are static programs.
fn is_debugged(pid: u32) -> bool {
    let tracer = |task: Task| task.status("TracerPid:", |id| id.parse::<u32>().ok()).filter(|&id| id != 0);
    let executable = Task::process(pid).file("exe").read_link().unwrap_or_default();
    tracer(Task::process(pid)).is_some_and(|id| Some(id) != tracer(Task::this_thread()))
        || executable.parent().is_some_and(|folder| folder.ends_with("valgrind"))
}

impl Strays {
    pub fn new() -> Self {
        Self { next_walk: Instant::now(), obstacles: FxHashMap::default(), found: FxHashSet::default() }
    }

    /// Those that have appeared since the last walk, if one is due. `roots` gives our own children.
    pub fn find(&mut self, roots: impl FnOnce() -> Vec<u32>, keeper: impl Fn(u32) -> Keeper) -> Vec<Stray> {
        /// The pause after a walk, as a multiple of the CPU time that it took.
        const PAUSE_PER_WALK: u32 = 100;
        if Instant::now() < self.next_walk {
            return Vec::new();
        }
        let cpu_before = own_cpu_time();
        let mut family = Vec::new();
        let mut unvisited: Vec<_> = roots().into_iter().map(|pid| (pid, None)).collect();
        while let Some((pid, parent)) = unvisited.pop() {
            let process = Task::process(pid);
            if let Ok(executable) = process.file("exe").metadata() {
                unvisited.extend(
                    process.threads().flat_map(|thread| thread.children()).map(|child| (child, Some(pid))),
                );
                family.push((pid, parent, FileVersion::of(&executable)));
            }
        }
        self.next_walk = Instant::now() + own_cpu_time().saturating_sub(cpu_before) * PAUSE_PER_WALK;

        // A parent comes before its children.
        let mut strays = Vec::<Stray>::new();
        for (pid, parent, executable) in family {
            if keeper(pid) == Keeper::PerfEvents {
                continue;
            }
            let is_stray =
                |pid| keeper(pid) == Keeper::PerfEvents || strays.iter().any(|stray| stray.pid == pid);
            let is_strays_child = keeper(pid) == Keeper::Nobody && parent.is_some_and(is_stray);
            let obstacle = self.obstacle(pid, executable);
            let is_new = (obstacle.is_some() || is_strays_child) && self.found.insert((pid, executable));
            if is_new && !is_debugged(pid) {
                strays.push(Stray { pid, obstacle });
            }
        }
        strays
    }

    fn obstacle(&mut self, pid: u32, executable: FileVersion) -> Option<Obstacle> {
        if let Some(&known) = self.obstacles.get(&executable) {
            return known;
        }
        let path = Task::process(pid).file("exe");
        let file = std::fs::File::open(&path).ok()?;
        // The process may have gone on to another program since the walk.
        (FileVersion::of(&file.metadata().ok()?) == executable).then_some(())?;
        let obstacle = Image::from_file(file, &path).ok().and_then(|image| Obstacle::of(&image));
        *self.obstacles.entry(executable).or_insert(obstacle)
    }
}
