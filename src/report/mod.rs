//! Turning analyses into text, pages and other tools' formats.
