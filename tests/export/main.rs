//! The HTML report and the exports, each handed to the program that really reads it.

#[path = "../support/mod.rs"]
mod support;

mod command_line;
mod consumers;
mod hostile;
mod page;
mod profiles;
mod readers;
mod timeline;
