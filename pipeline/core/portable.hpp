#pragma once

// For functions that the CPU kernels and the CUDA kernels share.

#ifdef __CUDACC__
#define MILLWATCH_PORTABLE __host__ __device__
#define MILLWATCH_UNROLL  // nvcc unrolls short loops unasked
#else
#define MILLWATCH_PORTABLE
#define MILLWATCH_UNROLL _Pragma("GCC unroll 16")
#endif

// Compiles a function's plain loops for each width of SIMD, to be chosen at the start. Sanitizers are not ready by
// then.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define MILLWATCH_WIDEST [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define MILLWATCH_WIDEST
#endif
