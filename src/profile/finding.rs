//! Findings: what is wrong with a profile, the evidence, and the cure. docs/findings.md lists them.
//!
//! A finding is made whole where its evidence is, and no other file needs to know of it:
//!
//! ```text
//! Finding::advice("few-samples", "Only 9 samples were taken.")
//!     .cure(Cure::by_recording("Use `arcprof record --repeat 20`."))
//!     .cure_for(Circumstance::Gmon, "Sum the files of several runs.")
//! ```

use super::Circumstance;

/// What a static program may need before any cure that rests on `arcprof record`.
const RELINK_FIRST: &str = "The program is static: for exact call counts, or if perf events are refused, link it \
                            again with `$(arcprof link-flags)` added to the command.";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Finding {
    /// Stable, in kebab case.
    pub code: String,
    pub severity: Severity,
    /// What was seen, and what it does to the figures.
    pub evidence: String,
    cure: Cure,
    /// Cures that take the place of `cure`. The first whose circumstance holds is chosen.
    special_cures: Vec<(Circumstance, Cure)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// Figures are rough, or open to misreading.
    Advice,
    /// Figures are wrong or missing, so no output may pass over it in silence.
    Fault,
}

/// What the user can do about a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Cure {
    text: String,
    means: Means,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Means {
    #[default]
    AsStated,
    Recording,
}

impl Cure {
    /// A cure that tells the user to run `arcprof record`, for which some programs must be prepared.
    pub fn by_recording(text: impl Into<String>) -> Self {
        Self { text: text.into(), means: Means::Recording }
    }
}

impl From<String> for Cure {
    fn from(text: String) -> Self {
        Self { text, means: Means::AsStated }
    }
}

impl From<&str> for Cure {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Finding {
    pub fn new(code: &str, severity: Severity, evidence: impl Into<String>) -> Self {
        let (code, evidence) = (code.to_owned(), evidence.into());
        Self { code, severity, evidence, cure: Cure::default(), special_cures: Vec::new() }
    }

    pub fn advice(code: &str, evidence: impl Into<String>) -> Self {
        Self::new(code, Severity::Advice, evidence)
    }

    pub fn fault(code: &str, evidence: impl Into<String>) -> Self {
        Self::new(code, Severity::Fault, evidence)
    }

    /// Gives it the cure that holds unless a circumstance calls for another.
    pub fn cure(self, cure: impl Into<Cure>) -> Self {
        Self { cure: cure.into(), ..self }
    }

    /// Gives it a cure for one circumstance. Where several hold, the one that was given first wins.
    pub fn cure_for(mut self, circumstance: Circumstance, cure: impl Into<Cure>) -> Self {
        self.special_cures.push((circumstance, cure.into()));
        self
    }

    /// Settles on the cure that works in these circumstances, or on none. Fitting it again changes nothing.
    pub fn fitted(mut self, circumstances: &[Circumstance]) -> Self {
        let special = self.special_cures.drain(..).find(|(when, _)| circumstances.contains(when));
        let Cure { text, means } = special.map_or(self.cure, |(_, cure)| cure);
        if means == Means::Recording && circumstances.contains(&Circumstance::Unrecordable) {
            return Self { cure: Cure::default(), ..self };
        }
        let needs_relinking = means == Means::Recording && circumstances.contains(&Circumstance::Static);
        self.cure = if needs_relinking { joined(&text, RELINK_FIRST) } else { text }.into();
        self
    }

    pub fn is_fault(&self) -> bool {
        self.severity == Severity::Fault
    }

    /// Empty if there is nothing to be done.
    pub fn cure_text(&self) -> &str {
        &self.cure.text
    }

    /// The evidence, then the cure.
    pub fn message(&self) -> String {
        joined(&self.evidence, &self.cure.text)
    }

    /// The code and the message, for output that gives a finding one line.
    pub fn line(&self) -> String {
        format!("{}: {}", self.code, self.message())
    }

    /// The same finding, with words before its evidence.
    pub fn introduced_by(self, words: &str) -> Self {
        Self { evidence: joined(words, &self.evidence), ..self }
    }
}

fn joined(first: &str, second: &str) -> String {
    let gap = if first.is_empty() || second.is_empty() { "" } else { " " };
    [first, gap, second].concat()
}

#[cfg(test)]
mod tests {
    use super::Circumstance::{Gmon, Rust, Static};
    use super::*;

    #[test]
    fn the_cure_fits_what_the_profile_is_of() {
        let finding = Finding::advice("code", "Seen.")
            .cure(Cure::by_recording("Record."))
            .cure_for(Rust, "Use cargo, not `arcprof record`.")
            .cure_for(Gmon, Cure::by_recording("Record afresh."));
        let message =
            |circumstances: &[_]| finding.clone().fitted(circumstances).fitted(circumstances).message();
        assert_eq!(message(&[]), "Seen. Record.");
        assert_eq!(message(&[Static, Gmon]), format!("Seen. Record afresh. {RELINK_FIRST}"));
        assert_eq!(message(&[Static, Gmon, Rust]), "Seen. Use cargo, not `arcprof record`.");
    }
}
