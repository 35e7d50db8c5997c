//! From a gmon file's bytes to records at the addresses of its executable. Every report starts here.

use std::path::Path;

use super::fit::Fitter;
use super::histogram::Geometry;
use super::parse::{self, Dialect, Format, Gmon};
use super::sum::Sum;
use crate::error::{Error, Result};
use crate::profile::Finding;
use crate::symbols::Image;

/// Decodes the gmon files of one executable.
pub struct Decoder<'a> {
    dialect: Dialect,
    format: Format,
    /// `None` if files are taken at their word.
    fitter: Option<Fitter<'a>>,
}

impl<'a> Decoder<'a> {
    /// One that checks each file against `image`, relocates it, and works out where its bins lie.
    pub fn fitting(image: &'a Image, format: Format) -> Self {
        Self { dialect: Dialect::of(image), format, fitter: Some(Fitter::new(image)) }
    }

    /// One that takes each file at its word.
    pub fn literal(dialect: Dialect, format: Format) -> Self {
        Self { dialect, format, fitter: None }
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The whole records of a file, and what the user should know about it. `path` is for messages.
    pub fn decode<'b>(&self, path: &Path, bytes: &'b [u8]) -> Result<(Gmon<'b>, Vec<Finding>)> {
        let mut gmon =
            parse::parse(bytes, self.dialect, self.format).map_err(|cause| Error::in_file(path, cause))?;
        let Some(fitter) = &self.fitter else { return Ok((gmon, Vec::new())) };
        let notes = fitter.fit(&mut gmon);
        if fitter.is_by_glibc(&gmon) {
            gmon.histograms.iter_mut().for_each(|histogram| histogram.geometry = Geometry::Profil);
        }
        Ok((gmon, notes))
    }

    /// Adds what `decode` made of the file at `path` to `sum`.
    pub fn add_to(&self, sum: &mut Sum, path: &Path, gmon: Gmon<'_>) -> Result<()> {
        sum.add(gmon, self.dialect.layout).map_err(|cause| Error::in_file(path, cause))
    }
}
