//! The table of notes: the findings that a profile's runs carry.

use std::cell::LazyCell;

use super::column::{Column, column};
use super::{DecodeError, damaged, schema};
use crate::profile::{Cure, Finding, Profile, Severity};

/// The codes of the faults in files that have no column of severities. It never grows.
const FAULTS_OF_OLDER_FILES: [&str; 13] = [
    "other-build",
    "cut-off-file",
    "saturated-bins",
    "zero-rate",
    "gmon-threads",
    "threads-unsampled",
    "threads-missed",
    "calls-lost",
    "calls-unnamed",
    "programs-missed",
    "blocked-threads-hidden",
    "module-unreadable",
    "recording-damaged",
];
/// The one note that those files hold with a cure by recording that is not yet fitted to the program.
const UNFITTED_IN_OLDER_FILES: &str = "saturated-bins";

/// A file holds only the cure that was chosen.
pub fn write(profile: &Profile) -> schema::Notes {
    let circumstances = LazyCell::new(|| profile.circumstances());
    let notes = profile.runs.iter().flat_map(|run| &run.notes);
    let rows: Vec<_> = notes.map(|note| note.clone().fitted(&circumstances)).collect();
    schema::Notes {
        rows: rows.len() as u64,
        code: column(&rows, |row| row.code.clone()),
        message: column(&rows, Finding::message),
        is_fault: column(&rows, Finding::is_fault),
        cure_bytes: column(&rows, |row| row.cure_text().len() as u64),
    }
}

pub fn read_next(table: &mut schema::Notes) -> Result<Finding, DecodeError> {
    let (code, message): (String, String) = (table.code.pop()?, table.message.pop()?);
    if table.is_fault.is_empty() {
        return Ok(from_older_file(&code, message));
    }
    let is_fault = table.is_fault.pop()?;
    let cure_at = (message.len() as u64).checked_sub(table.cure_bytes.pop()?);
    let (evidence, cure) = (cure_at.and_then(|at| message.split_at_checked(at as usize)))
        .ok_or_else(|| damaged("a note's cure is not a part of its message"))?;
    let evidence = evidence.strip_suffix(' ').filter(|_| !cure.is_empty()).unwrap_or(evidence);
    Ok(Finding::new(&code, severity(is_fault), evidence).cure(cure))
}

/// Such a file does not say where the cure starts, so the whole message stands as the evidence.
fn from_older_file(code: &str, message: String) -> Finding {
    let finding = Finding::new(code, severity(FAULTS_OF_OLDER_FILES.contains(&code)), message);
    if code == UNFITTED_IN_OLDER_FILES { finding.cure(Cure::by_recording("")) } else { finding }
}

fn severity(is_fault: bool) -> Severity {
    if is_fault { Severity::Fault } else { Severity::Advice }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Circumstance;

    #[test]
    fn notes_without_the_later_columns_keep_their_severity_and_words() {
        let codes = ["calls-lost", "tail-calls", "saturated-bins"];
        let mut table = schema::Notes {
            code: column(codes, str::to_owned),
            message: column(codes, |_| "Seen. Do this.".to_owned()),
            ..schema::Notes::default()
        };
        let notes = codes.map(|_| read_next(&mut table).unwrap().fitted(&[Circumstance::Static]));
        assert_eq!(notes.each_ref().map(Finding::is_fault), [true, false, true]);
        assert_eq!(notes[0].message(), "Seen. Do this.");
        assert!(notes[2].message().starts_with("Seen. Do this. The program is static"));
    }
}
