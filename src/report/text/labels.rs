//! The names of functions in tables.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::profile::name::Parts;
use crate::profile::{Function, FunctionId, Profile};
use crate::report::names::{self, width};

/// Remembers what it works out: a name can be a megabyte long, and in a million rows of a tree.
pub struct Labels<'a> {
    profile: &'a Profile,
    /// What tells each function from others of its name, if there are any.
    marks: FxHashMap<FunctionId, String>,
    widths: RefCell<Vec<Option<Widths>>>,
    shortened: RefCell<FxHashMap<(FunctionId, usize), String>>,
}

#[derive(Clone, Copy)]
pub struct Widths {
    pub whole: usize,
    /// Enough for the part that mostly identifies it.
    pub fair: usize,
}

impl<'a> Labels<'a> {
    /// Those of the `shown` functions that share a name are told apart.
    pub fn new(profile: &'a Profile, shown: &[FunctionId]) -> Self {
        let mut namesakes = FxHashMap::<_, Vec<_>>::default();
        for &id in shown {
            namesakes.entry(profile[id].name.as_str()).or_default().push(id);
        }
        let marks =
            namesakes.into_values().filter(|ids| ids.len() > 1).flat_map(|ids| marks(profile, ids)).collect();
        let widths = RefCell::new(vec![None; profile.functions.len()]);
        Self { profile, marks, widths, shortened: RefCell::default() }
    }

    pub fn widths(&self, id: FunctionId) -> Widths {
        *self.widths.borrow_mut()[id.index()].get_or_insert_with(|| Widths {
            whole: width(&self.make(id, usize::MAX)),
            fair: names::fair_width(&self.profile[id].name)
                + self.tails(id).last().map_or(0, |tail| width(tail)),
        })
    }

    /// Safe text in at most `room` columns.
    pub fn fitted(&self, id: FunctionId, room: usize) -> String {
        if self.profile[id].name.len() <= room {
            return self.make(id, room);
        }
        self.shortened.borrow_mut().entry((id, room)).or_insert_with(|| self.make(id, room)).clone()
    }

    fn make(&self, id: FunctionId, room: usize) -> String {
        let name = &self.profile[id].name;
        let tails = self.tails(id);
        // A longer tail must leave room for the best of the name, and the shortest for a third.
        let fits = |tail: &&String| width(tail) + names::fair_width(name) <= room;
        let shortest = tails.last().filter(|tail| width(tail) < room - room / 3);
        let tail = tails.iter().find(fits).or(shortest).map_or("", |tail| tail);
        names::shorten(name, room - width(tail)) + tail
    }

    /// The ways to write what follows the name, longest first: its mark, and the functions folded into it.
    fn tails(&self, id: FunctionId) -> Vec<String> {
        let mark = self.marks.get(&id).map(|mark| format!(" ({})", names::safe(mark)));
        let aliases = &self.profile[id].aliases;
        let Some(first) = aliases.first() else { return Vec::from_iter(mark) };
        let (mark, count) = (mark.unwrap_or_default(), aliases.len());
        let more = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
        let others = format!("{count} other{}", if count > 1 { "s" } else { "" });
        let lists = [aliases.join(", "), Parts::of(first).bare() + &more, others];
        let mut tails = Vec::from(lists.map(|list| format!("{mark} (= {})", names::safe(&list))));
        tails.dedup_by(|later, earlier| width(later) >= width(earlier));
        tails
    }
}

/// For functions of one name: the file, or else the line, or else the address. Those that are alone in
/// their module need none of the last two, since tables show the module.
fn marks(profile: &Profile, mut ids: Vec<FunctionId>) -> Vec<(FunctionId, String)> {
    ids.sort_unstable();
    ids.dedup();
    let file = |function: &Function| function.start.map(|start| start.file);
    let (mut in_file, mut on_line) = (FxHashMap::<_, usize>::default(), FxHashMap::<_, usize>::default());
    for function in ids.iter().map(|&id| &profile[id]) {
        *in_file.entry((function.module, file(function))).or_default() += 1;
        *on_line.entry((function.module, function.start)).or_default() += 1;
    }
    let files: FxHashSet<_> = in_file.keys().filter_map(|&(_, file)| file).collect();
    let mark = |function: &Function| match function.start {
        _ if on_line[&(function.module, function.start)] > 1 => Some(format!("{:#x}", function.address?.0)),
        Some(start) if in_file[&(function.module, Some(start.file))] > 1 => {
            Some(format!("{}:{}", profile[start.file].name(), start.line))
        }
        start => start.filter(|_| files.len() > 1).map(|start| profile[start.file].name().to_owned()),
    };
    ids.iter().filter_map(|&id| Some((id, mark(&profile[id])?))).collect()
}
