//! What all the views of a page share. Its text is safe to print.

use serde::Serialize;

use super::activity::Activity;
use super::selector::Candidate;
use crate::profile::name::Parts;
use crate::profile::{Clock, Finding, Module, Profile};
use crate::report::names;

/// Longer names get a short form for tables and graphs.
const SHORT_NAME_COLUMNS: usize = 48;

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Report,
    Comparison,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    kind: Kind,
    pub title: String,
    pub facts: Vec<(&'static str, String)>,
    findings: Vec<Diagnostic>,
    unit: String,
    wall: bool,
    estimated: bool,
    self_estimated: bool,
    pub has_own_version: bool,
    pub modules: Vec<ModuleInfo>,
    files: Vec<String>,
    pub functions: Vec<FunctionInfo>,
    /// The function that is selected when the page opens.
    pub selected: Option<u32>,
    pub scopes: Vec<ScopeEntry>,
    pub omitted_scopes: usize,
    tells_kernel: bool,
    tells_ready: bool,
    pub activity: Option<Activity>,
}

#[derive(Serialize)]
struct Diagnostic {
    code: String,
    message: String,
}

#[derive(Serialize)]
pub struct ModuleInfo {
    name: String,
    executable: bool,
    system: bool,
    stripped: bool,
}

#[derive(Serialize)]
pub struct FunctionInfo {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    short: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bare: Option<String>,
    module: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<(u32, u32)>,
}

#[derive(Serialize)]
pub struct ScopeEntry {
    key: String,
    kind: &'static str,
    label: String,
    seconds: f64,
    waiting: f64,
    /// The number of the block that holds its figures.
    block: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    threads: Vec<u32>,
    #[serde(skip)]
    pub order: usize,
}

fn safe(text: &str) -> String {
    names::safe(text).into_owned()
}

impl Page {
    pub fn new(kind: Kind, title: String, profile: &Profile, findings: &[Finding]) -> Self {
        let finding = |note: &Finding| Diagnostic { code: safe(&note.code), message: safe(&note.message()) };
        Self {
            kind,
            title,
            facts: Vec::new(),
            findings: findings.iter().map(finding).collect(),
            unit: safe(&profile.unit),
            wall: profile.clock == Clock::Wall,
            estimated: !profile.has_stacks(),
            self_estimated: profile.self_is_estimated,
            has_own_version: false,
            modules: Vec::new(),
            files: Vec::new(),
            functions: Vec::new(),
            selected: None,
            scopes: Vec::new(),
            omitted_scopes: 0,
            tells_kernel: profile.tells_kernel_time(),
            tells_ready: profile.tells_ready_time(),
            activity: None,
        }
    }

    /// Takes over a profile's modules, files and functions, under their ids.
    pub fn describe_functions(&mut self, profile: &Profile) {
        self.modules = profile.modules.iter().map(ModuleInfo::of).collect();
        self.files = profile.files.iter().map(|file| safe(&file.path)).collect();
        self.functions = (profile.functions.iter())
            .map(|row| FunctionInfo {
                start: row.start.map(|start| (start.file.0, start.line)),
                ..FunctionInfo::new(&row.name, row.module.index()).with_aliases(&row.aliases)
            })
            .collect();
    }
}

impl ModuleInfo {
    /// A comparison knows only the name.
    pub fn named(name: &str) -> Self {
        Self { name: safe(name), executable: false, system: false, stripped: false }
    }

    fn of(module: &Module) -> Self {
        let (executable, system, stripped) = (module.is_executable, module.is_system(), module.stripped);
        Self { name: safe(module.name()), executable, system, stripped }
    }
}

impl FunctionInfo {
    /// Adds the functions that were folded into it, as the text report does.
    fn with_aliases(mut self, aliases: &[String]) -> Self {
        if let Some(first) = aliases.first() {
            let more = if aliases.len() > 1 { ", …" } else { "" };
            let short = self.short.as_ref().unwrap_or(&self.name);
            self.short = Some(format!("{short} (= {}{more})", safe(&Parts::of(first).bare())));
            self.name += &format!(" (= {})", safe(&aliases.join(", ")));
        }
        self
    }

    pub fn new(name: &str, module: usize) -> Self {
        let bare = Some(safe(&Parts::of(name).bare())).filter(|bare| !bare.is_empty() && *bare != safe(name));
        let (short, name) = (names::shorten(name, SHORT_NAME_COLUMNS), safe(name));
        Self { short: (short != name).then_some(short), bare, name, module, start: None }
    }
}

impl ScopeEntry {
    pub fn whole(seconds: f64, waiting: f64) -> Self {
        Self {
            key: "all".to_owned(),
            kind: "",
            label: "All threads".to_owned(),
            seconds,
            waiting,
            block: 0,
            threads: Vec::new(),
            order: 0,
        }
    }

    pub fn of(candidate: &Candidate, block: usize) -> Self {
        let Candidate { key, kind, label, seconds, waiting, order, threads } = candidate;
        Self {
            key: key.clone(),
            kind,
            label: label.clone(),
            seconds: *seconds,
            waiting: *waiting,
            block,
            threads: threads.iter().map(|id| id.0).collect(),
            order: *order,
        }
    }
}
