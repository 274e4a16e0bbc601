# The target `dist`: an archive that runs on any distribution. Its three programs are the usual ones,
# linked again to start with start.c and to use the libraries that archive.sh puts beside them.

# `top` leads from the program's folder to the top of the archive.
function(link_portably program top)
  set(bundle ${top}/lib/everycall/bundled)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  add_executable(portable-${program} EXCLUDE_FROM_ALL start.c $<TARGET_OBJECTS:${program}>)
  add_dependencies(portable-${program} ${program})
  target_compile_definitions(portable-${program} PRIVATE BUNDLE="${bundle}")
  target_compile_options(portable-${program} PRIVATE -O2 -fPIE -ffreestanding -fno-stack-protector)
  target_link_libraries(portable-${program} ${libraries})
  # Unlike DT_RUNPATH, DT_RPATH also holds for the libraries of libraries.
  target_link_options(portable-${program} PRIVATE -pie $<TARGET_PROPERTY:${program},LINK_OPTIONS>
    LINKER:-z,now,--no-dynamic-linker,--entry=portable_start,--disable-new-dtags)
  set_target_properties(portable-${program} PROPERTIES OUTPUT_NAME ${program}
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/${bundle})
  add_dependencies(dist portable-${program})
endfunction()

add_custom_target(dist VERBATIM
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/archive.sh ${CMAKE_BINARY_DIR} everycall-${PROJECT_VERSION})
link_portably(everycall ..)
link_portably(everycall-engine ../..)
link_portably(everycall-view ../..)
