find_package(benchmark REQUIRED)
find_package(GTest REQUIRED)

sources_below(support support)
add_library(millwatch_test_support STATIC ${support})
target_link_libraries(millwatch_test_support PUBLIC millwatch_daemon GTest::gmock)
target_compile_definitions(millwatch_test_support PRIVATE MILLWATCH_SOURCE="${PROJECT_SOURCE_DIR}")

sources_below(unit unit)
sources_below(reference reference)
sources_below(e2e e2e)
add_executable(millwatch-tests ${unit} ${reference} ${e2e})
target_link_libraries(millwatch-tests PRIVATE millwatch_test_support GTest::gmock_main PkgConfig::sndfile)
# Assertions take long to optimise and gain nothing from it.
target_compile_options(millwatch-tests PRIVATE -O1)
precompile(millwatch-tests <gmock/gmock.h>)
add_dependencies(millwatch-tests millwatch)

# The same without those that start no thread, which ThreadSanitizer would take long to build for nothing.
add_executable(millwatch-e2e-tests EXCLUDE_FROM_ALL ${e2e})
target_link_libraries(millwatch-e2e-tests PRIVATE millwatch_test_support GTest::gmock_main)
add_dependencies(millwatch-e2e-tests millwatch)

# Against hangs. Under a sanitizer, the console's tests alone take a quarter of an hour.
set(patience 900)
if(MILLWATCH_SANITIZE)
  set(patience 3600)
endif()

include(GoogleTest)
gtest_discover_tests(millwatch-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT ${patience})

# Debian's own Python, which has its packages, with what peers/install adds.
file(GLOB scripts CONFIGURE_DEPENDS python/test_*.py)
foreach(script ${scripts})
  cmake_path(GET script STEM name)
  add_test(NAME python/${name} COMMAND ${PROJECT_BINARY_DIR}/peers/bin/python -m pytest -q -p no:cacheprovider
    -o empty_parameter_set_mark=fail_at_collect ${script})
  # The cost has them start first, so that no long one runs alone at the end.
  set_tests_properties(python/${name} PROPERTIES
    ENVIRONMENT MILLWATCH_PROGRAM=$<TARGET_FILE:millwatch> TIMEOUT ${patience} COST 100)
endforeach()

sources_below(benchmarks bench)
if(benchmarks)
  add_executable(millwatch-bench EXCLUDE_FROM_ALL ${benchmarks})
  target_link_libraries(millwatch-bench PRIVATE millwatch_test_support benchmark::benchmark_main)
  add_dependencies(millwatch-bench millwatch)
endif()

sources_below(load load)
add_executable(millwatch-load EXCLUDE_FROM_ALL ${load})
target_link_libraries(millwatch-load PRIVATE millwatch_test_support CLI11::CLI11)
# The bare sink must have the daemon's allocator, or it would be too low a ceiling.
target_sources(millwatch-load PRIVATE ${PROJECT_SOURCE_DIR}/daemon/cli/allocator.cpp)
target_link_libraries(millwatch-load PRIVATE PkgConfig::jemalloc)
add_dependencies(millwatch-load millwatch)
