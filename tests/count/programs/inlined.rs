// Three instructions inlined twice over, and five inlined once.
use std::arch::asm;

#[inline(always)]
fn inner() {
    unsafe { asm!("nop", "nop", "nop") }
}

#[inline(always)]
fn outer() {
    inner();
    unsafe { asm!("nop", "nop", "nop", "nop", "nop") }
    inner();
}

#[inline(never)]
fn host() {
    outer();
}

fn main() {
    host();
}
