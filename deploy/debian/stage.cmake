# cpack runs this between installing into a folder and packing that.
cmake_policy(VERSION 3.25)
set(root ${CPACK_TEMPORARY_DIRECTORY})
set(doc ${root}/usr/share/doc/millwatch)

# A build is for the builder's own card by default. Only the oldest card's PTX runs on all the others.
if(DEFINED CPACK_MILLWATCH_CUDA_ARCHITECTURES AND NOT CPACK_MILLWATCH_CUDA_ARCHITECTURES MATCHES "(^|;)75(-virtual)?(;|$)")
  message(FATAL_ERROR "The GPU module is built for ${CPACK_MILLWATCH_CUDA_ARCHITECTURES}, and would not run on all cards. "
                      "Use `make package`, or put 75 in CMAKE_CUDA_ARCHITECTURES.")
endif()

function(run)
  execute_process(COMMAND ${ARGN} WORKING_DIRECTORY ${root} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE
                  COMMAND_ERROR_IS_FATAL ANY)
  set(output "${output}" PARENT_SCOPE)
endfunction()

# Of the program alone: cpack's own search would take in the GPU module, and so make CUDA a dependency.
file(WRITE ${root}/debian/control "")
file(MAKE_DIRECTORY ${root}/DEBIAN)
run(dpkg-shlibdeps -O ${root}/usr/bin/millwatch)
file(REMOVE_RECURSE ${root}/debian ${root}/DEBIAN)
string(REPLACE "shlibs:Depends=" "" libraries "${output}")
string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${libraries}")

file(COPY ${root}/usr/share/millwatch/millwatch.yaml DESTINATION ${root}/etc/millwatch)
file(COPY ${CMAKE_CURRENT_LIST_DIR}/copyright DESTINATION ${doc})
configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${root}/usr/share/lintian/overrides/millwatch COPYONLY)

string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog "millwatch (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Version ${CPACK_PACKAGE_VERSION}. The changes are in the git history of the source.

 -- ${CPACK_PACKAGE_CONTACT}  ${now}
")
run(gzip -9n ${doc}/changelog usr/share/man/man1/millwatch.1)

# Whatever the builder's umask, the service's user must be able to read it all.
run(chmod -R u=rwX,go=rX .)
