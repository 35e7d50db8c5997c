//! OpenMP regions as clang makes them.
//!
//! Up to version 16 it calls each one `.omp_outlined.`, whichever function it is from. But it puts a
//! region's code near that function, which takes its address.

use super::budget::Budget;
use super::image::Image;

/// How many functions on either side of a region are searched.
const REACH: usize = 256;
/// A region can be started by another, or be called by a wrapper.
const MAX_NESTING: usize = 8;

/// Whether this is a region's symbol that does not say which function it is from.
pub fn lacks_host(symbol: &str) -> bool {
    symbol.starts_with(".omp_")
}

/// With `-g`, a region is a wrapper around a function of this name, which has all its lines.
pub fn is_body(symbol: &str) -> bool {
    symbol.contains(".omp_outlined") && symbol.contains("_debug__")
}

/// The instruction, outside any region, that starts the one at this index in `Image::functions`.
pub fn starter(image: &Image, mut region: usize, budget: &Budget) -> Option<u64> {
    let functions = image.functions();
    for _ in 0..MAX_NESTING {
        let entry = functions[region].addresses.start;
        let neighbours =
            (1..=REACH).flat_map(|distance| [region.checked_sub(distance), Some(region + distance)]);
        let mut affordable = (neighbours.flatten().filter(|&index| index < functions.len()))
            .take_while(|&index| budget.spend(image.code_of(index).len()).is_some());
        let (user, address) = affordable.find_map(|index| {
            let references =
                image.processor().references(image.code_of(index), functions[index].addresses.start);
            references
                .into_iter()
                .find(|reference| reference.target == entry)
                .map(|reference| (index, reference.from))
        })?;
        if !lacks_host(&functions[user].symbol) {
            return Some(address);
        }
        region = user;
    }
    None
}
