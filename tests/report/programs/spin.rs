use std::hint::black_box;

#[inline(never)]
fn churn() -> u64 {
    let mut state = 1_u64;
    for _ in 0..150_000_000_u64 {
        state = black_box(state.wrapping_mul(3));
    }
    state
}

fn main() {
    let other = std::thread::spawn(churn);
    assert_eq!(churn(), other.join().unwrap());
}
