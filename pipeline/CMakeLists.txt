sources_below(sources .)
add_library(millwatch_pipeline STATIC ${sources})
# OpenBLAS picks its SIMD kernels at run time, which Eigen's own products cannot.
target_compile_definitions(millwatch_pipeline PUBLIC EIGEN_USE_BLAS)
target_include_directories(millwatch_pipeline SYSTEM PRIVATE ${POCKETFFT_FOLDER})
target_link_libraries(millwatch_pipeline
  PUBLIC millwatch_proto cereal::cereal Eigen3::Eigen fmt::fmt
  PRIVATE BLAS::BLAS Boost::headers hwy::hwy PkgConfig::turbojpeg)
precompile(millwatch_pipeline)
# Their loops over values that may be NaN are not vectorised otherwise.
set_source_files_properties(core/bucket.cpp core/readings.cpp sensors/held_row.cpp
  PROPERTIES COMPILE_OPTIONS -fno-trapping-math SKIP_PRECOMPILE_HEADERS ON)
