//! `arcprof completions` and `arcprof man`, both made from the argument definitions.

use std::process::ExitCode;

use clap::{Args, Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::output;
use crate::error::{Error, Result};

const MANUAL_END: &str = r#".SH "EXIT STATUS"
\fBrecord\fR exits with the status of its command, or with 128+N after signal N.
It exits with 125 if it fails itself, 126 if the command cannot be run, and 127 if it is not found.
The other commands exit with 0, with 1 for bad input or a failed gate, and with 2 for bad usage.
.SH "SEE ALSO"
\fBgcc\fR(1), \fBgprof\fR(1)
"#;

#[derive(Args)]
pub struct Completions {
    /// The shell to complete for
    #[arg(value_enum)]
    shell: Shell,
}

pub fn completions(arguments: Completions) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut super::Arguments::command(), "arcprof", &mut script);
    output::bytes(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn man() -> Result<ExitCode> {
    let mut command = super::Arguments::command().disable_help_subcommand(true);
    command.build();
    output::bytes(manual(&command).map_err(Error::new)?.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// One page with a section for each command, so that there is a single file to install.
fn manual(command: &Command) -> std::io::Result<String> {
    let mut page = Vec::new();
    let man = Man::new(command.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    man.render_options_section(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned();
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        page += &section(subcommand)?;
    }
    Ok(page + MANUAL_END)
}

/// The parts of a command's own page, one level of heading down.
fn section(command: &Command) -> std::io::Result<String> {
    let mut parts = Vec::new();
    let man = Man::new(command.clone());
    man.render_synopsis_section(&mut parts)?;
    man.render_description_section(&mut parts)?;
    man.render_options_section(&mut parts)?;
    let parts = String::from_utf8_lossy(&parts)
        .replace(".SH SYNOPSIS\n", "")
        .replace(".SH DESCRIPTION\n", ".PP\n")
        .replace("\n.SH ", "\n.SS ");
    Ok(format!(".SH \"ARCPROF {}\"\n{parts}", command.get_name().to_uppercase()))
}
