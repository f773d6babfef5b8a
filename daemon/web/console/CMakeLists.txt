# npm's packages go into the build folder, so that the sources stay as they are and a glob finds nothing of theirs.
find_program(NPM npm REQUIRED)
find_program(NODE node REQUIRED)
set(installed ${CMAKE_CURRENT_BINARY_DIR}/node_modules/.package-lock.json)
add_custom_command(OUTPUT ${installed}
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/package.json ${CMAKE_CURRENT_SOURCE_DIR}/package-lock.json .
  COMMAND ${NPM} ci --ignore-scripts --no-audit --no-fund --loglevel=error
  DEPENDS package.json package-lock.json
  COMMENT "Installing the console's libraries")

file(GLOB sources CONFIGURE_DEPENDS src/*)
set(page ${CMAKE_CURRENT_BINARY_DIR}/console.html)
add_custom_command(OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/bundle.mjs .
  COMMAND ${NODE} bundle.mjs ${CMAKE_CURRENT_SOURCE_DIR}/src ${page}
  DEPENDS ${installed} bundle.mjs ${sources}
  COMMENT "Bundling the console")
add_custom_target(millwatch_console DEPENDS ${page})
set(CONSOLE_PAGE ${page} PARENT_SCOPE)
