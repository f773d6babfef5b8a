find_package(CUDAToolkit REQUIRED)
sources_below(sources .)
add_library(millwatch-cuda MODULE ${sources})
# CMake 3.25 cannot select C++20 for nvcc by itself.
set_target_properties(millwatch-cuda PROPERTIES CUDA_STANDARD_REQUIRED OFF)
target_compile_options(millwatch-cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20;-lineinfo>")
target_link_libraries(millwatch-cuda PRIVATE CUDA::cudart_static CUDA::cublasLt CUDA::cufft ${CMAKE_DL_LIBS})
target_link_options(millwatch-cuda PRIVATE LINKER:--no-undefined)
