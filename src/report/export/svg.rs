//! A flame graph as a picture, without script, so that it shows wherever an image does.

use rustc_hash::FxHashMap;

use super::flame::{self, Frame};
use crate::analysis::summary::Summary;
use crate::profile::name::Parts;
use crate::profile::{Clock, FunctionId, Profile};
use crate::report::{names, titles, units};

/// In pixels.
const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 10.0;
const HEADING: f64 = 50.0;
const ROW: f64 = 18.0;
const LETTER: f64 = 6.7;
const NARROWEST: f64 = 0.5;

const MAX_LEVELS: usize = 500;
const TOOLTIP_COLUMNS: usize = 300;
const PROGRAM_COLOURS: [&str; 4] = ["#ffb894", "#fdc08b", "#f8c886", "#ffb3a0"];
const LIBRARY_COLOURS: [&str; 3] = ["#a8dfa6", "#97e1b8", "#b8dc9a"];
const WAITING_COLOUR: &str = "#8fbcf2";

/// A frame with all that it calls, and where it lies.
#[derive(Clone, Copy, Default)]
struct Block {
    seconds: f64,
    waiting_seconds: f64,
    /// The time to the left of it.
    offset: f64,
    level: usize,
}

/// Names as they were shortened, since a very long one can be in very many frames.
#[derive(Default)]
struct Labels {
    /// By function and columns.
    in_frames: FxHashMap<(FunctionId, usize), String>,
    in_tooltips: FxHashMap<FunctionId, String>,
}

pub fn render(profile: &Profile, summary: &Summary) -> String {
    let frames = flame::frames(profile, summary);
    let blocks = place(&frames);
    let scale = (WIDTH - 2.0 * MARGIN) / summary.total_seconds;
    let visible = || frames.iter().zip(&blocks).filter(|(_, block)| block.seconds * scale >= NARROWEST);
    let deepest = visible().map(|(_, block)| block.level + 1).max().unwrap_or(0);
    let levels = deepest.min(MAX_LEVELS);
    let height = HEADING + levels as f64 * ROW + MARGIN;

    let mut text = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" font-family=\"monospace\" font-size=\"11\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n\
         <text x=\"{MARGIN}\" y=\"20\" font-size=\"14\" font-weight=\"bold\">{}</text>\n\
         <text x=\"{MARGIN}\" y=\"38\" fill=\"#555\">{}</text>\n",
        escape(&names::clip(&titles::command(profile), 130)),
        escape(&subtitle(profile, summary, deepest)),
    );
    let drawn = visible().filter(|(_, block)| block.level < levels);
    let mut labels = Labels::default();
    text.extend(
        drawn.map(|(frame, block)| draw(profile, summary, frame.function, block, scale, &mut labels)),
    );
    text + "</svg>\n"
}

fn subtitle(profile: &Profile, summary: &Summary, levels: usize) -> String {
    let parts = [
        Some(format!("{}: {}", titles::measure(profile), titles::amount(profile, summary.total_seconds))),
        Some("orange is the program, green its libraries".to_owned()),
        (profile.clock == Clock::Wall).then(|| "blue is waiting".to_owned()),
        summary.estimated.then(|| "stacks are estimated from call counts".to_owned()),
        (levels > MAX_LEVELS)
            .then(|| format!("cut at {MAX_LEVELS} of {} levels", units::count(levels as u64))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// Puts each frame's callees under it, the widest first.
fn place(frames: &[Frame]) -> Vec<Block> {
    let mut blocks = vec![Block::default(); frames.len()];
    for (at, frame) in frames.iter().enumerate().rev() {
        blocks[at].seconds += frame.seconds;
        blocks[at].waiting_seconds += frame.waiting_seconds;
        if let Some(parent) = frame.parent {
            blocks[parent].seconds += blocks[at].seconds;
            blocks[parent].waiting_seconds += blocks[at].waiting_seconds;
        }
    }
    // A parent has a lower index than its children, so in this order it is placed before them.
    let mut order: Vec<usize> = (0..frames.len()).collect();
    order.sort_by(|&a, &b| {
        frames[a].parent.cmp(&frames[b].parent).then(blocks[b].seconds.total_cmp(&blocks[a].seconds))
    });
    for siblings in order.chunk_by(|&a, &b| frames[a].parent == frames[b].parent) {
        let parent = frames[siblings[0]].parent.map(|parent| blocks[parent]);
        let (mut offset, level) = parent.map_or((0.0, 0), |parent| (parent.offset, parent.level + 1));
        for &at in siblings {
            (blocks[at].offset, blocks[at].level) = (offset, level);
            offset += blocks[at].seconds;
        }
    }
    blocks
}

fn draw(
    profile: &Profile,
    summary: &Summary,
    id: FunctionId,
    block: &Block,
    scale: f64,
    labels: &mut Labels,
) -> String {
    let function = &profile[id];
    let (x, y, width) =
        (MARGIN + block.offset * scale, HEADING + block.level as f64 * ROW, block.seconds * scale);
    let rectangle = |x: f64, width: f64, fill: &str| {
        format!(
            "<rect x=\"{x:.2}\" y=\"{y}\" width=\"{width:.2}\" height=\"{}\" fill=\"{fill}\"/>",
            ROW - 1.0
        )
    };
    let colours: &[&str] =
        if profile[function.module].is_executable { &PROGRAM_COLOURS } else { &LIBRARY_COLOURS };
    let painted = width - (width / 4.0).min(0.75);
    let mut shapes = rectangle(x, painted, colours[id.index() % colours.len()]);
    let mut figures = format!(
        "{}{}, {}%",
        if summary.estimated { "≈" } else { "" },
        titles::amount(profile, block.seconds),
        units::percent(summary.percent(block.seconds))
    );
    if block.waiting_seconds > 0.0 {
        let waiting = painted * block.waiting_seconds / block.seconds;
        shapes += &rectangle(x + painted - waiting, waiting, WAITING_COLOUR);
        figures += &format!(", waiting {}", titles::amount(profile, block.waiting_seconds));
    }
    let columns = ((width - 6.0) / LETTER) as usize;
    if columns >= 4 {
        let name =
            labels.in_frames.entry((id, columns)).or_insert_with(|| escape(&label(&function.name, columns)));
        shapes += &format!("<text x=\"{:.2}\" y=\"{}\">{name}</text>", x + 3.0, y + 12.5);
    }
    let name =
        labels.in_tooltips.entry(id).or_insert_with(|| names::shorten(&function.name, TOOLTIP_COLUMNS));
    let tooltip = format!("{name} ({figures})");
    format!("<g><title>{}</title>{shapes}</g>\n", escape(&tooltip))
}

/// In a narrow frame, the start of a name's last part says more than both its ends.
fn label(name: &str, columns: usize) -> String {
    let bare = Parts::of(name).bare();
    let last = names::safe(bare.rsplit("::").next().unwrap_or(&bare));
    match names::width(&last) {
        width if width < columns => names::shorten(name, columns),
        width if width == columns => last.into_owned(),
        _ => last.chars().take(columns - 1).chain(['…']).collect(),
    }
}

/// For text that is safe to print. XML forbids two more characters, even as references.
fn escape(text: &str) -> String {
    html_escape::encode_text(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
