//! The module allocates from the server, so that `used_memory` and `maxmemory` see it.

use std::alloc::{GlobalAlloc, Layout, System};

use redis_module::raw;

#[global_allocator]
static ALLOCATOR: ServerAllocator = ServerAllocator;

struct ServerAllocator;

/// Like `malloc`, the server aligns a block to this if its size is a multiple of it.
const MAX_ALIGN: usize = 16;

/// Outside a server, in tests and fuzzers, the API is never bound. Inside one it is bound before
/// the module's first allocation. So a block always returns to where it came from.
fn is_for_server(layout: Layout) -> bool {
    // SAFETY: the pointer is copied, and only ever written with the same value.
    layout.align() <= MAX_ALIGN && unsafe { raw::RedisModule_Alloc }.is_some()
}

// SAFETY: the server's functions are thread-safe and keep `malloc`'s contract, and all four are
// bound together.
unsafe impl GlobalAlloc for ServerAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is passed on.
        unsafe {
            if !is_for_server(layout) {
                return System.alloc(layout);
            }
            raw::RedisModule_Alloc.unwrap_unchecked()(layout.pad_to_align().size()).cast()
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract is passed on.
        unsafe {
            if !is_for_server(layout) {
                return System.alloc_zeroed(layout);
            }
            raw::RedisModule_Calloc.unwrap_unchecked()(1, layout.pad_to_align().size()).cast()
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's contract is passed on.
        unsafe {
            if !is_for_server(layout) {
                return System.realloc(block, layout, size);
            }
            raw::RedisModule_Realloc.unwrap_unchecked()(
                block.cast(),
                size.next_multiple_of(layout.align()),
            )
            .cast()
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract is passed on.
        unsafe {
            if !is_for_server(layout) {
                return System.dealloc(block, layout);
            }
            raw::RedisModule_Free.unwrap_unchecked()(block.cast());
        }
    }
}
