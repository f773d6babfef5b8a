#pragma once

// For functions that the CPU kernels and the CUDA kernels share.

#ifdef __CUDACC__
#define MILLWATCH_PORTABLE __host__ __device__
#define MILLWATCH_UNROLL  // nvcc unrolls short loops unasked
#else
#define MILLWATCH_PORTABLE
#define MILLWATCH_UNROLL _Pragma("GCC unroll 16")
#endif
