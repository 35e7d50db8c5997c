//! The addresses in a stored profile, read as docs/file-format.md describes. No report lists them all.

use std::io::Read;

use prost::Message;
use prost::encoding::decode_varint;

/// A function that is active at an address, and the line that it has reached.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub name: String,
    pub symbol: String,
    pub has_aliases: bool,
    /// The line on which it is declared; 0 if unknown.
    pub start: u64,
    pub place: Option<(String, u64)>,
}

pub struct Location {
    pub module: String,
    pub address: u64,
    /// Outermost first.
    pub frames: Vec<Frame>,
}

#[derive(Message)]
struct Tables {
    #[prost(message, required, tag = "9")]
    modules: Table,
    #[prost(message, required, tag = "10")]
    files: Table,
    #[prost(message, required, tag = "11")]
    functions: Table,
    #[prost(message, required, tag = "12")]
    locations: Table,
    #[prost(message, required, tag = "13")]
    inlined: Table,
}

#[derive(Message)]
struct Table {
    #[prost(uint64, tag = "1")]
    rows: u64,
    #[prost(bytes, tag = "2")]
    first: Vec<u8>,
    #[prost(bytes, tag = "3")]
    second: Vec<u8>,
    #[prost(bytes, tag = "4")]
    third: Vec<u8>,
    #[prost(bytes, tag = "5")]
    fourth: Vec<u8>,
    #[prost(bytes, tag = "6")]
    fifth: Vec<u8>,
    #[prost(bytes, tag = "8")]
    seventh: Vec<u8>,
}

impl Table {
    fn column<T>(&self, mut bytes: &[u8], value: impl Fn(&mut &[u8]) -> T) -> Vec<T> {
        (0..self.rows).map(|_| value(&mut bytes)).collect()
    }
}

fn int(bytes: &mut &[u8]) -> usize {
    decode_varint(bytes).unwrap() as usize
}

fn text(bytes: &mut &[u8]) -> String {
    let length = int(bytes);
    String::from_utf8(bytes.split_off(..length).unwrap().to_vec()).unwrap()
}

pub fn locations(file: &[u8]) -> Vec<Location> {
    let mut message = Vec::new();
    flate2::read::GzDecoder::new(&file[28..]).read_to_end(&mut message).unwrap();
    let Tables { modules, files, functions, locations, inlined } = Tables::decode(&*message).unwrap();
    let (modules, files) = (modules.column(&modules.first, text), files.column(&files.first, text));
    let line = |bytes: &mut &[u8]| (int(bytes) == 1).then(|| (files[int(bytes)].clone(), int(bytes) as u64));

    let names = functions.column(&functions.first, text);
    let symbols = functions.column(&functions.second, |bytes| (int(bytes) == 1).then(|| text(bytes)));
    let (module_of, aliases) =
        (functions.column(&functions.third, int), functions.column(&functions.seventh, int));
    let starts = functions.column(&functions.fifth, line);
    let frame = |(function, place): (usize, _)| Frame {
        name: names[function].clone(),
        symbol: symbols[function].clone().unwrap_or_else(|| names[function].clone()),
        has_aliases: aliases[function] > 0,
        start: starts[function].as_ref().map_or(0, |(_, line)| *line),
        place,
    };
    let mut inner =
        inlined.column(&inlined.first, int).into_iter().zip(inlined.column(&inlined.second, line));
    let outer =
        locations.column(&locations.second, int).into_iter().zip(locations.column(&locations.third, line));
    let rest =
        locations.column(&locations.first, int).into_iter().zip(locations.column(&locations.fourth, int));
    let location = |(outer, (address, depth)): ((usize, _), (usize, usize))| Location {
        module: modules[module_of[outer.0]].clone(),
        address: address as u64,
        frames: std::iter::once(outer).chain(inner.by_ref().take(depth)).map(frame).collect(),
    };
    outer.zip(rest).map(location).collect()
}
