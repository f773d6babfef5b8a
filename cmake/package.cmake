# What `cmake --install` and `cpack` put where. deploy/debian/stage.cmake adds what only the .deb has.
set(deploy ${PROJECT_SOURCE_DIR}/deploy)

# One search path for the built and the installed program. CMake would else make room for the second with empty
# entries, which the loader takes for the working folder.
set_target_properties(millwatch PROPERTIES INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib/millwatch" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS millwatch DESTINATION bin)

if(TARGET millwatch-cuda)
  string(REGEX MATCH "^[0-9]+" cuda_major ${CMAKE_CUDA_COMPILER_VERSION})
  string(REGEX MATCH "^[0-9]+\\.[0-9]+" cuda_release ${CMAKE_CUDA_COMPILER_VERSION})
  # Where NVIDIA's packages and its installer put cuBLAS and cuFFT. The loader's own folders are searched next.
  set(cuda_folders
    /usr/local/cuda-${cuda_major}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux/lib
    /usr/local/cuda-${cuda_release}/lib64
    /usr/local/cuda/lib64)
  set_target_properties(millwatch-cuda PROPERTIES INSTALL_RPATH "${cuda_folders}")
  install(TARGETS millwatch-cuda DESTINATION lib/millwatch)

  string(REPLACE . - cuda_suffix ${cuda_release})
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libcublas-${cuda_suffix}, libcufft-${cuda_suffix}")
  set(CPACK_MILLWATCH_CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
endif()

# The unit names the program by its path, and --prefix may change that after configuring.
install(CODE "
  file(READ [[${deploy}/debian/millwatch.service]] unit)
  get_filename_component(program \"\${CMAKE_INSTALL_PREFIX}/bin/millwatch\" ABSOLUTE)
  string(REPLACE /usr/bin/millwatch \"\${program}\" unit \"\${unit}\")
  file(REMOVE [[${PROJECT_BINARY_DIR}/millwatch.service]])
  file(WRITE [[${PROJECT_BINARY_DIR}/millwatch.service]] \"\${unit}\")")
install(FILES ${PROJECT_BINARY_DIR}/millwatch.service ${deploy}/debian/millwatch-gpu.service
  DESTINATION lib/systemd/system)

install(FILES ${deploy}/debian/millwatch.1 DESTINATION share/man/man1)
install(FILES ${PROJECT_SOURCE_DIR}/config/millwatch.yaml DESTINATION share/millwatch)
install(DIRECTORY ${deploy}/prometheus ${deploy}/grafana DESTINATION share/millwatch PATTERN *.test.yml EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/proto DESTINATION share/millwatch FILES_MATCHING PATTERN *.proto)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/millwatch)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/millwatch)

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "millwatch maintainers <maintainers@millwatch.example>" CACHE STRING "The .deb's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "condition monitor for a plant's sensors, cameras and meters")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
millwatch learns what a healthy plant looks like, and then says what has
changed, since when, and in which tags. It takes streams over ZeroMQ, and
publishes alarms and trends to consoles, Prometheus and Alertmanager.

It runs on the CPU, or on an NVIDIA GPU if the driver, cuBLAS and cuFFT are
installed. Purging it keeps the models and alarms in /var/lib/millwatch.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
# procps has the /bin/kill that reloads the service.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, procps, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${deploy}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${deploy}/debian/stage.cmake)
include(CPack)
