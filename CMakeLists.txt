cmake_minimum_required(VERSION 3.25)
project(millwatch VERSION 0.1.0 LANGUAGES C CXX)

option(MILLWATCH_CUDA "Build the GPU module if there is a CUDA compiler" ON)
option(MILLWATCH_TESTS "Build the tests and benchmarks" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

# Each layer is one target made of all the sources in its folder, so a new stage needs no change here.
add_subdirectory(proto)
add_subdirectory(pipeline)
if(CMAKE_CUDA_COMPILER)
  add_subdirectory(gpu)
endif()
add_subdirectory(daemon)
if(MILLWATCH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
