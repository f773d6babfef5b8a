// The program's allocator is jemalloc. glibc's gives each large message's pages back to the kernel and faults them in
// again for the next, while it keeps for good what each of many threads once needed.

/// Freed memory of any size is kept for a few seconds, and then given back even if the daemon is idle.
/// With few arenas, what one stream has freed serves the next before it is given back.
extern "C" {
const char* malloc_conf = "background_thread:true,dirty_decay_ms:3000,oversize_threshold:0,narenas:4";
}
