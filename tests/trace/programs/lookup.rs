// Debian 12's rustc lacks the standard one.
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

pub struct Options {
    pub verbose: bool,
    pub depth: u32,
}

#[inline(never)]
pub fn lookup(key: &str, options: &Options, share: f64, shift: i8) -> u64 {
    black_box((key, options.verbose, share, shift));
    key.len() as u64 + options.depth as u64
}

fn main() {
    let options = Options { verbose: true, depth: 7 };
    let function: fn(&str, &Options, f64, i8) -> u64 = black_box(lookup);
    black_box(function(black_box("some key"), black_box(&options), black_box(0.25), black_box(-3)));
}
