sources_below(sources .)
list(FILTER sources EXCLUDE REGEX "/(main|allocator)\\.cpp$")
add_library(millwatch_daemon STATIC ${sources})
target_compile_definitions(millwatch_daemon PUBLIC MILLWATCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(millwatch_daemon
  PUBLIC millwatch_pipeline cppzmq date::date-tz PkgConfig::httplib prometheus-cpp::core spdlog::spdlog
         OpenSSL::SSL SQLiteCpp Threads::Threads ZLIB::ZLIB
  PRIVATE Boost::headers FastFloat::fast_float nlohmann_json::nlohmann_json PkgConfig::mosquitto PkgConfig::nats
          PkgConfig::sndfile PkgConfig::spng PkgConfig::systemd PkgConfig::turbojpeg PkgConfig::xxhash TIFF::TIFF
          utf8cpp yaml-cpp ${CMAKE_DL_LIBS})
precompile(millwatch_daemon <spdlog/spdlog.h>)

add_subdirectory(web/console)
add_dependencies(millwatch_daemon millwatch_console)
set_source_files_properties(web/page.cpp PROPERTIES
  COMPILE_DEFINITIONS MILLWATCH_CONSOLE="${CONSOLE_PAGE}" OBJECT_DEPENDS ${CONSOLE_PAGE} SKIP_PRECOMPILE_HEADERS ON)

add_executable(millwatch cli/main.cpp)
target_link_libraries(millwatch PRIVATE millwatch_daemon CLI11::CLI11)
# Sanitizers bring their own.
if(NOT MILLWATCH_SANITIZE)
  target_sources(millwatch PRIVATE cli/allocator.cpp)
  target_link_libraries(millwatch PRIVATE PkgConfig::jemalloc)
endif()
if(TARGET millwatch-cuda)
  add_dependencies(millwatch millwatch-cuda)
endif()
