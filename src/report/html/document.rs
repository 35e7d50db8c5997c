//! Putting the script, the style and the data into one file.

use std::io::{BufWriter, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

use crate::error::{Error, Result};

macro_rules! web {
    ($($file:literal),* $(,)?) => { [$(include_str!(concat!("../../../web/", $file))),*] };
}

/// Each comes after those that it imports.
const MODULES: &[&str] = &web![
    "dom.js",
    "data.js",
    "format.js",
    "state.js",
    "notes.js",
    "cells.js",
    "period.js",
    "drawing.js",
    "timeline.js",
    "grid.js",
    "functions.js",
    "summary.js",
    "frames.js",
    "flame.js",
    "layout.js",
    "picture.js",
    "neighbours.js",
    "graph.js",
    "source.js",
    "detail.js",
    "report.js",
    "comparison.js",
    "scheme.js",
    "shell.js",
    "main.js",
];
const STYLES: &[&str] = &web!["page.css", "views.css", "timeline.css", "narrow.css"];
const DAGRE: [&str; 2] = web!["vendor/dagre.LICENSE", "vendor/dagre.min.js"];

/// The page can load nothing and send nothing, whatever a profile holds.
const POLICY: &str =
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:";

/// Stays in sight wherever the script cannot replace it, as under a CI server's own policy.
const WITHOUT_SCRIPT: &str = "Loading. If this text stays, scripts are blocked here: save the file, and open it in \
                              a browser from 2024 or later.";

#[derive(Default)]
pub struct Document {
    blocks: String,
}

impl Document {
    /// Adds a block for `unpack` in web/data.js. In base 64, no text can end its element.
    pub fn add(&mut self, id: &str, data: &impl Serialize) -> Result<()> {
        let mut packed = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
        serde_json::to_writer(&mut packed, data).map_err(Error::new)?;
        packed.flush().map_err(Error::new)?;
        let bytes = packed.into_parts().0.finish().map_err(Error::new)?;
        let text = BASE64_STANDARD.encode(bytes);
        self.blocks += &format!("<script type=\"text/plain\" id=\"data-{id}\">{text}</script>\n");
        Ok(())
    }

    /// The bytes of data so far.
    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn finish(self, title: &str) -> String {
        let [licence, dagre] = DAGRE;
        // A browser's tools would ask for the source map, which is not there.
        let dagre = dagre.split("//# sourceMappingURL").next().unwrap_or(dagre);
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <link rel=\"icon\" href=\"data:,\">\n<title>{title} - arcprof</title>\n<style>\n{styles}</style>\n\
             {blocks}<script>\n/* dagre and graphlib\n\n{licence}*/\n{dagre}</script>\n\
             <script type=\"module\">\n{script}</script>\n</head>\n\
             <body><p class=\"plain\">{WITHOUT_SCRIPT}</p></body>\n</html>\n",
            title = html_escape::encode_text(title),
            styles = STYLES.concat(),
            blocks = self.blocks,
            script = joined_modules(),
        )
    }
}

/// A page on disk cannot import modules, so they become one by losing their imports and exports.
/// Their top-level names must therefore all differ; a clash is a syntax error that any test shows.
fn joined_modules() -> String {
    let mut script = String::new();
    let mut in_import = false;
    for line in MODULES.iter().flat_map(|module| module.lines()) {
        if in_import || line.starts_with("import ") {
            in_import = !line.ends_with(';');
        } else {
            script += line.strip_prefix("export ").unwrap_or(line);
            script.push('\n');
        }
    }
    script
}
