use std::hint::black_box;

mod kinds {
    pub struct Parser;
    pub struct Stack<T>(pub T);
    pub trait Step {
        fn step(&self);
    }
}
use kinds::{Parser, Stack, Step};

#[inline(always)]
fn burn<T: Copy>(value: T) {
    for _ in 0..300_000_000 {
        black_box(value);
    }
}

impl Parser {
    #[inline(never)]
    fn run(&self) {
        burn(1);
    }
}

impl Step for Parser {
    #[inline(never)]
    fn step(&self) {
        burn(2);
    }
}

impl<T: Copy> Stack<T> {
    #[inline(never)]
    fn scan(&self) {
        burn(self.0);
    }
}

#[inline(never)]
fn spin<T: Copy>(value: T) {
    burn(value);
}

fn main() {
    Parser.run();
    Parser.step();
    Stack(3u8).scan();
    spin(4u16);
    spin(5u64);
}
