//! From raw places and weights to a profile with names.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::address_space::Place;
use super::event::{RunEnd, Source};
use super::generated::Generated;
use super::ledger::{BySource, Extent, Ledger, RawArc, SeenStack, StackTree, ThreadLedger, Work};
use super::objects::{self, ObjectId, Objects, Owner};
use super::patched::coverage;
use super::{Converted, weights};
use crate::profile::timeline::SampleKey;
use crate::profile::*;
use crate::symbols::findings::{abandoned_dwarf, missing_split_dwarf};
use crate::symbols::{self, CountedCall, Image, Resolver};

pub fn profile(mut collected: Ledger, objects: &Objects, clock: Clock, grain: u64, end: RunEnd) -> Converted {
    let factors = weights::factors(&collected, end.period_ns.max(end.tick_ns) as f64 / 1e9);
    let generated = std::mem::take(&mut collected.generated);
    let mut namer = Namer {
        objects,
        generated: &generated,
        builder: Builder::new(Origin::Recording, clock),
        resolvers: FxHashMap::default(),
        notes: Vec::new(),
        has_nameless_calls: false,
    };
    let run = namer.builder.run(Run::default());
    let stacks = namer.stacks(&std::mem::take(&mut collected.tree));

    let mut threads: Vec<_> = collected.threads.into_iter().zip(factors).collect();
    threads.sort_by_key(|(thread, _)| (thread.process, thread.tid));
    let mut process_ids = FxHashMap::default();
    let too_deep_seconds =
        whole_nanoseconds(threads.iter().map(|(ledger, factors)| too_deep_seconds(ledger, *factors)).sum());
    let (mut known_cpu, mut lifetimes, mut accounted) = (0.0, 0.0, 0.0);
    for (index, (mut ledger, factors)) in threads.into_iter().enumerate() {
        known_cpu += ledger.cpu;
        lifetimes += ledger.lifetime;
        accounted +=
            ledger.paused.0.iter().zip(factors.0).map(|(paused, factor)| paused * factor).sum::<f64>();
        // The first thread stays even if empty, so that the profile says what ran.
        if index > 0 && ledger.stacks.is_empty() && ledger.calls.is_empty() {
            continue;
        }
        let process = *process_ids.entry(ledger.process).or_insert_with(|| {
            let raw = &collected.processes[ledger.process];
            let executable =
                raw.executable.or(end.program.filter(|_| index == 0)).map(|object| namer.module(object));
            let name =
                executable.map_or(&*raw.name, |module| namer.builder.profile()[module].name()).to_owned();
            namer.builder.process(Process {
                run,
                pid: raw.pid,
                name,
                executable,
                arguments: raw.arguments.clone(),
            })
        });
        let thread = namer.builder.thread(Thread { process, tid: ledger.tid, name: ledger.name.clone() });
        let key_of = |(seen, source): (SeenStack, Source)| {
            let named = stacks[seen.node.0 as usize];
            let state = named.state(seen.work, source, end.sees_queueing);
            Some(SampleKey { thread, stack: named.stack?, state, cut: seen.extent != Extent::Whole })
        };
        accounted += add_samples(&mut namer.builder, &ledger, factors, key_of);
        let marks = std::mem::take(ledger.track.marks());
        namer.builder.spans(marks.into_iter().filter_map(|mark| Some(mark.with(key_of(mark.of)?))));
        namer.add_calls(thread, ledger.calls);
    }

    coverage::mark(&mut namer);
    let cpu = end.cpu_seconds.max(known_cpu);
    let resolved =
        namer.resolvers.iter().filter_map(|(&object, resolver)| Some((resolver.as_ref()?.module(), object)));
    let objects_by_module: FxHashMap<_, _> = resolved.collect();
    let moved_calls = symbols::moved_calls(namer.builder.profile(), |module| {
        // Stubs count a tail jump where it is made.
        namer.image(*objects_by_module.get(&module)?).filter(|_| !namer.builder.profile()[module].patched)
    });
    let named: BTreeSet<ObjectId> = objects_by_module.into_values().collect();
    for check in [abandoned_dwarf, missing_split_dwarf] {
        let finding = named.iter().find_map(|&object| check(namer.image(object)?));
        namer.notes.extend(finding);
    }
    namer.notes.extend(namer.has_nameless_calls.then(nameless_calls));
    let mut profile = namer.builder.finish();
    profile[run] = Run {
        cpu_seconds: Some(cpu),
        rate: 1e9 / end.period_ns as f64,
        lost_samples: end.lost_samples,
        grain: Some(grain),
        too_deep_seconds,
        unsampled_seconds: whole_nanoseconds(if clock == Clock::Cpu { cpu } else { lifetimes } - accounted),
        notes: [end.notes, namer.notes].concat(),
        ..Run::default()
    };
    Converted { profile, moved_calls }
}

fn nameless_calls() -> Finding {
    let evidence = "A process could not open /proc/self/maps when it first made some calls, so they are counted \
                    under [unknown], and the counts of their functions are too low.";
    Finding::fault("calls-unnamed", evidence).cure("Leave it a free descriptor and /proc.")
}

fn whole_nanoseconds(seconds: f64) -> f64 {
    (seconds.max(0.0) * 1e9).round() / 1e9
}

fn too_deep_seconds(ledger: &ThreadLedger, factors: BySource) -> f64 {
    let too_deep = ledger.stacks.iter().filter(|((seen, _), _)| seen.extent == Extent::TooDeep);
    too_deep.map(|(&(_, source), amount)| amount.seconds * factors[source]).sum()
}

/// Returns the seconds added.
fn add_samples(
    builder: &mut Builder,
    ledger: &ThreadLedger,
    factors: BySource,
    key_of: impl Fn((SeenStack, Source)) -> Option<SampleKey>,
) -> f64 {
    let mut rows: Vec<_> = ledger.stacks.iter().collect();
    rows.sort_unstable_by_key(|&(key, _)| key);
    let mut total = 0.0;
    for (&(seen, source), amount) in rows {
        let Some(SampleKey { thread, stack, state, cut }) = key_of((seen, source)) else { continue };
        let seconds = whole_nanoseconds(amount.seconds * factors[source]);
        builder.sample(Sample { thread, stack, state, cut, count: amount.count, seconds });
        total += seconds;
    }
    total
}

/// A raw stack without the runtime's frames.
#[derive(Clone, Copy, Default)]
struct NamedStack {
    stack: Option<StackId>,
    in_runtime: bool,
    /// Whether it is known that the innermost frame is not at a system call.
    makes_no_system_call: bool,
}

impl NamedStack {
    fn state(self, work: Work, source: Source, sees_queueing: bool) -> State {
        match (work, source) {
            _ if self.in_runtime => State::Overhead,
            (Work::Overhead, _) => State::Overhead,
            (_, Source::Blocked) if sees_queueing => State::Blocked,
            (_, Source::Blocked) => State::Waiting,
            (_, Source::Queued) => State::Ready,
            (Work::Own, _) => State::User,
            (Work::Kernel, _) if self.makes_no_system_call => State::Fault,
            (Work::Kernel, _) => State::Kernel,
        }
    }
}

#[derive(Clone, Copy)]
enum Frame {
    Program(LocationId),
    /// A hook, or a wrapper that the program does not know that it calls.
    Runtime,
    /// The runtime's way into a signal handler, or back into a wait that it cut short. A sample there
    /// stands for the kernel's work for the program.
    SignalEntry,
}

pub struct Namer<'a> {
    pub objects: &'a Objects,
    generated: &'a Generated,
    pub builder: Builder,
    /// `None` for an object that has no code to read.
    resolvers: FxHashMap<ObjectId, Option<Resolver<'a>>>,
    notes: Vec<Finding>,
    has_nameless_calls: bool,
}

impl<'a> Namer<'a> {
    fn image(&self, object: ObjectId) -> Option<&'a Image> {
        Some(&self.objects[object].code.as_ref()?.image)
    }

    fn resolver(&mut self, id: ObjectId) -> Option<(&mut Resolver<'a>, &mut Builder)> {
        let object = &self.objects[id];
        let resolver = self.resolvers.entry(id).or_insert_with(|| {
            let code = object.code.as_ref().filter(|code| !code.was_overwritten());
            if code.is_none() && object.name.starts_with('/') && !object.is_generated() {
                let evidence = format!(
                    "{} could not be read as it was when it ran, so its functions have no names.",
                    object.name
                );
                let cure = "Keep it readable and unchanged until the recording ends.";
                self.notes.push(Finding::fault("module-unreadable", evidence).cure(cure));
            }
            code.map(|code| Resolver::new(&code.image, &mut self.builder))
        });
        Some((resolver.as_mut()?, &mut self.builder))
    }

    pub fn module(&mut self, object: ObjectId) -> ModuleId {
        match self.resolver(object) {
            Some((resolver, _)) => resolver.module(),
            None => {
                self.builder.module(Module { path: self.objects[object].name.clone(), ..Module::default() })
            }
        }
    }

    /// Code that cannot be read is one function, named after its module.
    fn location(&mut self, place: Place) -> LocationId {
        if let Some((resolver, builder)) = self.resolver(place.object) {
            return resolver.location(builder, place.address);
        }
        if self.objects[place.object].is_generated() {
            return self.generated.location(&mut self.builder, place.address);
        }
        let module = self.module(place.object);
        let name = self.builder.profile()[module].name().trim_matches(['[', ']']);
        let name = format!("[{name}]");
        let function = Function {
            symbol: name.clone(),
            name,
            module,
            address: None,
            start: None,
            aliases: Vec::new(),
            calls_are_lower_bound: false,
        };
        let function = self.builder.function(function);
        self.builder.location(Location { address: LinkAddr(0), function, line: None, inlined: Vec::new() })
    }

    fn frame(&mut self, place: Place) -> Frame {
        let is_runtime = self.objects[place.object].owner == Owner::Runtime;
        let image =
            (is_runtime || self.resolver(place.object).is_some()).then(|| self.image(place.object)).flatten();
        let symbol = image
            .and_then(|image| Some(&*image.functions()[image.function_at(place.address)?].symbol))
            .unwrap_or_default();
        // A static program has the runtime within it.
        let is_runtime = is_runtime || symbol.contains("arcprof_runtime");
        if is_runtime && ["enter_program_handler", "finish_wait"].iter().any(|name| symbol.contains(name)) {
            Frame::SignalEntry
        } else if is_runtime || symbols::hooks::is_called(symbol.trim_end_matches("@plt")) {
            Frame::Runtime
        } else {
            Frame::Program(self.location(place))
        }
    }

    fn is_at_system_call(&self, Place { object, address }: Place) -> Option<bool> {
        let image = &self.objects[object].code.as_ref().filter(|code| !code.was_overwritten())?.image;
        image.processor().is_at_system_call(image.code_before(address.0), image.code_from(address.0))
    }

    /// By node.
    fn stacks(&mut self, tree: &StackTree) -> Vec<NamedStack> {
        let frames: Vec<_> = tree.places.iter().map(|&place| self.frame(place)).collect();
        let at_system_call: Vec<_> = tree.places.iter().map(|&place| self.is_at_system_call(place)).collect();
        let mut named: Vec<NamedStack> = Vec::with_capacity(tree.nodes.len());
        for &(parent, place) in &tree.nodes {
            let callers = parent.map(|parent| named[parent.0 as usize]).unwrap_or_default();
            named.push(match frames[place as usize] {
                Frame::SignalEntry => NamedStack { makes_no_system_call: false, ..callers },
                Frame::Runtime => NamedStack { in_runtime: true, ..callers },
                // What the runtime calls, or is interrupted by, is the program's own work.
                Frame::Program(location) => NamedStack {
                    stack: Some(self.builder.stack(callers.stack, location)),
                    in_runtime: false,
                    makes_no_system_call: at_system_call[place as usize] == Some(false),
                },
            });
        }
        named
    }

    fn add_calls(&mut self, thread: ThreadId, calls: FxHashMap<RawArc, u64>) {
        let mut calls: Vec<_> = calls.into_iter().collect();
        calls.sort_unstable();
        self.has_nameless_calls |= calls.iter().any(|(arc, _)| arc.hook == Place::UNKNOWN);
        let (patched, calls): (Vec<_>, Vec<_>) =
            calls.into_iter().partition(|(arc, _)| arc.patched.is_some());
        let (named, plain): (Vec<_>, Vec<_>) = calls.into_iter().partition(|(arc, _)| arc.function.is_some());
        let mut seen_by_name = FxHashSet::default();
        for (arc, count) in named {
            let (site, callee) = self.named_call(arc);
            seen_by_name.insert(callee);
            self.builder.call(Call { thread, site, callee, count, certainty: Certainty::Exact });
        }
        let mut counted = Vec::new();
        for (arc, count) in plain {
            let callee = self.callee(arc.hook);
            // Code that was built with both kinds of hook reports each call twice.
            if !seen_by_name.contains(&callee.function) {
                counted.push(CountedCall {
                    thread,
                    site: self.call_site(arc.site),
                    callee,
                    count,
                    certainty: Certainty::Exact,
                });
            }
        }
        symbols::add_calls(&mut self.builder, &counted);
        let hooked = counted.iter().map(|call| call.callee.function).chain(seen_by_name).collect();
        coverage::add_calls(self, thread, patched, &hooked);
    }

    /// `place` is anywhere in the code that was entered.
    pub fn callee(&mut self, place: Place) -> symbols::Callee {
        match self.resolver(place.object) {
            Some((resolver, builder)) => resolver.callee(builder, place.address),
            None => symbols::Callee::whole(self.function(place)),
        }
    }

    fn function(&mut self, place: Place) -> FunctionId {
        let location = self.location(place);
        self.builder.profile()[location].function
    }

    pub fn call_site(&mut self, site: Option<Place>) -> Option<symbols::CallSite> {
        let site = site.filter(|site| site.object != objects::UNKNOWN)?;
        let Frame::Program(location) = self.frame(site) else { return None };
        Some(match self.resolver(site.object) {
            Some((resolver, builder)) => resolver.call_site(builder, site.address),
            None => symbols::CallSite::whole(location),
        })
    }

    /// A call reported by `-finstrument-functions`, which also reports functions that were inlined.
    /// For those, the site that it gives is the host's own, and the real one is the hook's call.
    fn named_call(&mut self, arc: RawArc) -> (Option<LocationId>, FunctionId) {
        let (callee, hook) = (self.function(arc.function.unwrap_or(arc.hook)), self.location(arc.hook));
        let profile = self.builder.profile();
        let host = profile[hook].function;
        // The address that names a function can be that of its stub, or of another module's copy.
        let is_callee = |function: FunctionId| {
            profile[function].symbol == profile[callee].symbol.trim_end_matches("@plt")
        };
        match (is_callee(host), profile[hook].inlined.last().is_some_and(|inner| is_callee(inner.function))) {
            (true, false) => (self.call_site(arc.site).map(|site| site.location), host),
            (true, true) => (Some(hook), host),
            (false, _) => (Some(hook), callee),
        }
    }
}
