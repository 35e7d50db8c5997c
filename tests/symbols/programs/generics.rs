use std::hint::black_box;

#[inline(never)]
fn sum<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    values.iter().map(|&value| black_box(value).into()).sum()
}

#[inline(never)]
fn repeat(work: &dyn Fn(u64) -> u64) {
    for round in 0..500 {
        black_box(work(round));
    }
}

fn main() {
    let (bytes, words, reals) = (vec![1u8; 1000], vec![1u32; 1000], vec![1f32; 1000]);
    repeat(black_box(&|seed| churn(seed, 3)));
    repeat(black_box(&|seed| churn(seed, 5)));
    for _ in 0..30_000 {
        black_box(sum(&bytes) + sum(&words) + sum(&reals));
    }
}

#[inline(always)]
fn churn(mut value: u64, factor: u64) -> u64 {
    for _ in 0..60_000 {
        value = black_box(value.wrapping_mul(factor) ^ value >> 7);
    }
    value
}
