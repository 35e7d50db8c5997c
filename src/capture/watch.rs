//! One run while it is watched: the captures that feed its converter, and the gate over them.

use std::time::Duration;

use super::files::Sink;
use super::gate::{Gate, Phase};
use super::perf::Refusal;
use super::perf_map::PerfMaps;
use super::procfs::Task;
use super::program::Obstacle;
use super::strays::{Keeper, Stray, Strays};
use super::waits::now_ns;
use super::{Settings, Status, perf, preload};
use crate::profile::{Coverage, Finding};

pub struct Watch<'a, 'b> {
    settings: &'a Settings,
    sink: Sink<'a, 'b>,
    listener: &'a mut dyn FnMut(Status),
    /// What all times count from, on the monotonic clock.
    origin_ns: u64,
    period_ns: u64,
    gate: Gate,
    runtime: Option<(preload::Collector<'a>, Strays)>,
    perf: Option<perf::Collector>,
    maps: PerfMaps,
    /// How many of the processes that the runtime could not follow were recorded all the same.
    strays_recorded: u32,
    /// Why the first of the others was not.
    stray_refused: Option<String>,
}

/// What is known of a run besides its events.
pub struct Watched {
    pub coverage: Coverage,
    pub notes: Vec<Finding>,
    pub lost_samples: u64,
}

impl<'a, 'b> Watch<'a, 'b> {
    /// It has no capture yet. Its times count from now.
    pub fn new(
        settings: &'a Settings,
        period_ns: u64,
        sink: Sink<'a, 'b>,
        listener: &'a mut dyn FnMut(Status),
    ) -> Self {
        let gate = Gate::new(&settings.when);
        if !gate.is_open() {
            sink.converter.pause(0.0);
        }
        Self {
            settings,
            sink,
            listener,
            origin_ns: now_ns(),
            period_ns,
            gate,
            runtime: None,
            perf: None,
            maps: PerfMaps::new(),
            strays_recorded: 0,
            stray_refused: None,
        }
    }

    pub fn origin_ns(&self) -> u64 {
        self.origin_ns
    }

    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(now_ns() - self.origin_ns)
    }

    pub fn use_runtime(&mut self, mut collector: preload::Collector<'a>) {
        collector.count_calls(self.gate.is_open(), &mut self.sink);
        self.runtime = Some((collector, Strays::new()));
    }

    fn perf(&mut self) -> Result<(&mut perf::Collector, &mut Sink<'a, 'b>), Refusal> {
        let collector = match self.perf.take() {
            Some(collector) => collector,
            None => perf::Collector::new(self.settings.clock, self.period_ns, self.origin_ns)?,
        };
        Ok((self.perf.insert(collector), &mut self.sink))
    }

    /// Records the next program that this thread starts with perf events.
    pub fn await_program(&mut self) -> Result<(), Refusal> {
        self.perf()?.0.await_program()
    }

    /// Records a running process and its descendants with perf events.
    pub fn attach(&mut self, pid: u32) -> Result<(), Refusal> {
        let (collector, sink) = self.perf()?;
        collector.adopt_family(pid, sink)
    }

    /// Whether perf events are still following this process.
    pub fn is_attached_to(&self, pid: u32) -> bool {
        self.perf.as_ref().is_some_and(|perf| perf.watches(pid))
    }

    pub fn tell(&mut self, status: Status) {
        (self.listener)(status);
    }

    /// Pauses or resumes the recording, if that is what this signal to the recorder is for.
    pub fn hear(&mut self, signal: i32) {
        if self.settings.when.toggle_signal == Some(signal) {
            self.move_gate(Gate::toggle);
        }
    }

    fn move_gate(&mut self, how: fn(&mut Gate, Duration)) {
        let (was_open, now) = (self.gate.is_open(), self.elapsed());
        how(&mut self.gate, now);
        let is_open = self.gate.is_open();
        if is_open == was_open {
            return;
        }
        if is_open {
            self.sink.converter.resume(now.as_secs_f64());
        } else {
            self.sink.converter.pause(now.as_secs_f64());
        }
        if let Some((runtime, _)) = &mut self.runtime {
            runtime.count_calls(is_open, &mut self.sink);
        }
        match self.gate.phase() {
            Phase::Recording { .. } => self.tell(Status::Resumed(now)),
            Phase::Paused => self.tell(Status::Paused(now)),
            Phase::Delayed(_) | Phase::Over => {}
        }
    }

    /// Does one round of work, and returns how long after its start the next is due; `None` once the
    /// whole duration has been recorded. `children` gives the processes that we have started.
    pub fn round(&mut self, children: impl FnOnce() -> Vec<u32>) -> Option<Duration> {
        const LONGEST_PAUSE: Duration = Duration::from_millis(100);
        let start = self.elapsed();
        self.move_gate(Gate::advance);
        if self.gate.phase() == Phase::Over {
            return None;
        }
        if let Some(renumbering) = self.sink.converter.make_room() {
            self.runtime.iter_mut().for_each(|(runtime, _)| runtime.renumber(&renumbering));
            self.perf.iter_mut().for_each(|perf| perf.renumber(&renumbering));
        }
        self.maps.update(self.sink.converter);
        let mut pause = self.gate.next_change().map_or(LONGEST_PAUSE, |due| due.saturating_sub(start));
        if let Some((runtime, _)) = &mut self.runtime {
            pause = pause.min(runtime.collect(&mut self.sink));
        }
        self.hand_over();
        if let Some(perf) = &mut self.perf {
            pause = pause.min(perf.collect(&mut self.sink));
        }
        // Only the runtime can hear `moncontrol`.
        if !self.settings.when.waits_for_program() {
            self.adopt_strays(children);
        }
        let (recorded, samples) = (self.gate.recorded(start), self.sink.converter.samples_taken());
        self.tell(Status::Progress { recorded, samples, is_paused: !self.gate.is_open() });
        Some(pause.min(LONGEST_PAUSE))
    }

    /// A program that perf events record can start one that has the runtime after all.
    fn hand_over(&mut self) {
        let Some((runtime, _)) = &mut self.runtime else { return };
        for (pid, since_ns) in runtime.take_newcomers() {
            self.perf.iter_mut().for_each(|perf| perf.leave_to_runtime(pid, since_ns));
        }
    }

    fn adopt_strays(&mut self, children: impl FnOnce() -> Vec<u32>) {
        let Some((runtime, strays)) = &mut self.runtime else { return };
        let keeper = |pid| match &self.perf {
            Some(perf) if perf.watches(pid) => Keeper::PerfEvents,
            _ if runtime.records(pid) => Keeper::Runtime,
            _ => Keeper::Nobody,
        };
        for Stray { pid, obstacle } in strays.find(children, keeper) {
            let process = Task::process(pid);
            match self.perf().and_then(|(collector, sink)| collector.adopt(pid, sink)) {
                // The runtime takes a static program on trust, and so has not counted it as missed.
                Ok(()) => {
                    self.strays_recorded += u32::from(obstacle.is_some_and(|it| it != Obstacle::Static))
                }
                Err(refusal) if self.stray_refused.is_none() && process.is_alive() => {
                    self.stray_refused = process.name().map(|name| format!("{name} (pid {pid}): {refusal}"));
                }
                Err(_) => {}
            }
        }
    }

    /// Ends the captures.
    pub fn finish(mut self) -> Watched {
        let end = self.elapsed().as_secs_f64();
        let (mut notes, mut lost_samples) = (Vec::new(), 0);
        notes.extend(self.stray_refused.take().map(|first| {
            let evidence =
                "Some programs ran unrecorded: they can have nothing preloaded, and perf events could not stand in.";
            Finding::fault("programs-missed", evidence).cure(format!("The first was {first}."))
        }));
        self.maps.update(self.sink.converter);
        self.hand_over();
        let by_perf = self.perf.take().map(|perf| perf.finish(&mut self.sink));
        let by_runtime =
            self.runtime.take().map(|(runtime, _)| runtime.finish(self.strays_recorded, &mut self.sink));
        for (missed, lost) in by_runtime.into_iter().chain(by_perf) {
            notes.extend(missed);
            lost_samples += lost;
        }
        notes.extend(self.maps.finish(self.sink.converter));
        let coverage = if self.settings.when.waits_for_program() {
            Coverage::ChosenByProgram
        } else {
            self.sink.converter.coverage(end)
        };
        Watched { coverage, notes, lost_samples }
    }
}
