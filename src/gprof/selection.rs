//! What the symspecs on a command line select, for each report.

use rustc_hash::{FxHashMap, FxHashSet};

use super::options::{Choice, Options, Subject};
use super::symspec::{Matcher, Set};
use super::table::Table;

/// The symbols that the options include in one subject, and those that they exclude.
pub struct Selection {
    /// By symbol; `None` if nothing restricts it.
    included: Option<Vec<bool>>,
    excluded: Vec<bool>,
}

impl Selection {
    pub fn has_includes(&self) -> bool {
        self.included.is_some()
    }

    pub fn includes(&self, symbol: usize) -> bool {
        self.included.as_ref().is_some_and(|set| set[symbol])
    }

    pub fn excludes(&self, symbol: usize) -> bool {
        self.excluded.get(symbol) == Some(&true)
    }

    pub fn selects(&self, symbol: usize) -> bool {
        self.includes(symbol) || !self.has_includes() && !self.excludes(symbol)
    }
}

pub struct Selections {
    pub flat: Selection,
    pub graph: Selection,
    pub time: Selection,
    pub counts: Selection,
    pub source: Selection,
    included_arcs: ArcRules,
    excluded_arcs: ArcRules,
}

impl Selections {
    pub fn new(table: &Table<'_>, options: &Options, warnings: &mut Vec<String>) -> Self {
        let (policy, size) = (options.policy, table.symbols.len());
        let mut matcher = Matcher::new(table, policy, warnings);
        let chosen = |subject, includes| {
            let is_wanted = move |choice: &&Choice| (choice.subject, choice.includes) == (subject, includes);
            options.choices.iter().filter(is_wanted).map(|choice| &choice.symspec[..])
        };
        let is_hook =
            |symbol| policy.hook_names().iter().any(|hook| hook.as_bytes() == table.plain_name(symbol));
        let hooks: Set = (0..size).filter(|&symbol| is_hook(&table.symbols[symbol])).collect();
        let mut select = |subject, preset: Option<&Set>| {
            let included = matcher.find_each(chosen(subject, true));
            let mut excluded = matcher.find_each(chosen(subject, false));
            excluded.extend(preset.cloned());
            Selection {
                included: policy.unite(&included, size),
                excluded: policy.unite(&excluded, size).unwrap_or_default(),
            }
        };
        Self {
            flat: select(Subject::Flat, Some(&hooks)),
            graph: select(Subject::Graph, Some(&hooks)),
            time: select(Subject::Time, Some(&hooks)),
            counts: select(Subject::Counts, None),
            source: select(Subject::Source, None),
            included_arcs: ArcRules::new(matcher.find_arcs(chosen(Subject::Arcs, true))),
            excluded_arcs: ArcRules::new(matcher.find_arcs(chosen(Subject::Arcs, false))),
        }
    }

    pub fn restricts_arcs(&self) -> bool {
        !self.included_arcs.is_empty() || !self.excluded_arcs.is_empty()
    }

    pub fn keeps_arc(&self, caller: usize, callee: usize) -> bool {
        let is_excluded = || self.excluded_arcs.contains(caller, callee);
        self.included_arcs.contains(caller, callee) || self.included_arcs.is_empty() && !is_excluded()
    }
}

/// Sets of callers, each with its set of callees.
struct ArcRules {
    rules: Vec<(Set, Set)>,
    /// Each rule is filed under the symbols of its smaller end, so that an arc need not try them all.
    by_symbol: FxHashMap<usize, Vec<usize>>,
}

impl ArcRules {
    fn new(rules: Vec<(Set, Set)>) -> Self {
        let rules = Vec::from_iter(FxHashSet::from_iter(rules));
        let mut by_symbol: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (rule, (callers, callees)) in rules.iter().enumerate() {
            for symbol in std::cmp::min_by_key(callers, callees, |set| set.size()).symbols() {
                by_symbol.entry(symbol).or_default().push(rule);
            }
        }
        Self { rules, by_symbol }
    }

    fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    fn contains(&self, caller: usize, callee: usize) -> bool {
        let filed = [caller, callee].into_iter().filter_map(|end| self.by_symbol.get(&end)).flatten();
        filed
            .map(|&rule| &self.rules[rule])
            .any(|(callers, callees)| callers.contains(caller) && callees.contains(callee))
    }
}
