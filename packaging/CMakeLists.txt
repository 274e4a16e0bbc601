# What an installation has besides the programs, the archive, and the Debian package. No file names
# the prefix, so the tree can be moved.

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(made ${CMAKE_CURRENT_BINARY_DIR})

# Writes a file with WRITER.awk, from the help that the built program prints. It may read more files.
function(describe writer file)
  add_custom_command(OUTPUT ${made}/${file} DEPENDS everycall everycall-view help.awk ${writer}.awk ${ARGN}
    COMMAND awk -v output=packaging/${file} -v sources=${here} -f ${here}/help.awk -f ${here}/${writer}.awk
    WORKING_DIRECTORY ${CMAKE_BINARY_DIR} VERBATIM)
  target_sources(descriptions PRIVATE ${made}/${file})
endfunction()

file(MAKE_DIRECTORY ${made}/man1)
add_custom_target(descriptions ALL)
describe(man man1/everycall.1)
describe(bash everycall.bash completion.bash)
describe(zsh _everycall)
describe(fish everycall.fish)
install(DIRECTORY ${made}/man1 DESTINATION share/man)
install(FILES ${made}/everycall.bash DESTINATION share/bash-completion/completions RENAME everycall)
install(FILES ${made}/everycall.fish DESTINATION share/fish/vendor_completions.d)
# Under /usr, Debian's zsh looks only in the second.
install(FILES ${made}/_everycall DESTINATION share/zsh/site-functions)
install(FILES ${made}/_everycall DESTINATION share/zsh/vendor-completions)

set(top ${PROJECT_SOURCE_DIR})
install(DIRECTORY ${top}/docs ${top}/examples DESTINATION share/doc/everycall USE_SOURCE_PERMISSIONS)
install(FILES ${top}/README.md ${top}/CONTRIBUTING.md ${top}/LICENSE DESTINATION share/doc/everycall)
install(FILES ${top}/plugins/gcc/COPYING DESTINATION share/doc/everycall/plugins/gcc)

install(PROGRAMS gate.sh DESTINATION share/everycall)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(everycall-config-version.cmake COMPATIBILITY SameMajorVersion)
configure_file(everycall-config.cmake.in everycall-config.cmake @ONLY)
configure_file(everycall.pc.in everycall.pc @ONLY)
install(FILES ${made}/everycall-config.cmake ${made}/everycall-config-version.cmake DESTINATION lib/cmake/everycall)
install(FILES ${made}/everycall.pc DESTINATION lib/pkgconfig)

add_subdirectory(portable)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The everycall project")
set(CPACK_PACKAGE_DESCRIPTION "everycall counts every instruction and call of an unmodified program, records
timelines of calls, compares runs, and writes profiles for compilers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libdebuginfod1)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg, kcachegrind, gcc, clang")
include(CPack)
