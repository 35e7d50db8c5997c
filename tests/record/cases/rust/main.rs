use std::hint::black_box;

#[inline(never)]
fn spin(units: u64) -> u64 {
    (0..units * 20_000_000).fold(1, |x: u64, _| black_box(x.wrapping_mul(0x5851_f42d_4c95_7f2d) + 1))
}

#[inline(never)]
fn worker() -> u64 {
    black_box(spin(black_box(10)))
}

fn main() {
    std::thread::spawn(worker).join().unwrap();
}
