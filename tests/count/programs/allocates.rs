// Allocates through Rust's interface: from the C library, or with `--cfg own` from an array.
#[cfg(own)]
mod own {
    use std::alloc::{GlobalAlloc, Layout};

    struct Bump;
    static mut MEMORY: [u64; 4096] = [0; 4096];
    static mut USED: usize = 0;

    unsafe impl GlobalAlloc for Bump {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            let start = USED;
            USED += layout.size() / 8 + 1;
            (std::ptr::addr_of_mut!(MEMORY) as *mut u64).add(start) as *mut u8
        }
        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }

    #[global_allocator]
    static ALLOCATOR: Bump = Bump;
}

#[no_mangle]
fn in_rust() {
    let mut grown: Vec<u8> = Vec::with_capacity(10);
    grown.reserve_exact(200);
    std::mem::forget(vec![0u8; 3000]);
}

fn main() {
    in_rust();
}
