# libeverycall: the hooks that compilers call, and the functions of <everycall.h>.
#
# Hooks run with the program's arguments in registers, so this code leaves the vector registers
# alone, and has its own copies of the string functions that a compiler may call.
add_library(recorder-options INTERFACE)
target_include_directories(recorder-options INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_options(recorder-options INTERFACE $<$<COMPILE_LANGUAGE:C>:-O2 -fPIC -ffreestanding
  -fvisibility=hidden -mgeneral-regs-only -fno-stack-protector -U_FORTIFY_SOURCE -fno-lto>)

add_library(recorder-core OBJECT api.c environment.c hooks.S maps.c patch.c prctl.c producer.c sites.c thread.c
  values.c ../runtime/string.c ../runtime/text.c ../runtime/value.c)
add_library(recorder-static-exec OBJECT static_exec.c)
add_library(recorder-dlclose OBJECT dlclose.c)
target_link_libraries(recorder-core recorder-options)
target_link_libraries(recorder-dlclose recorder-options)
target_link_libraries(recorder-static-exec recorder-options)

# The kernel may look at a hook's description at any later time, so the library is never unloaded.
set(versions ${CMAKE_CURRENT_SOURCE_DIR}/libeverycall.map)
add_library(everycall-recorder SHARED children.c dlopen.c stacks.c)
target_link_libraries(everycall-recorder PRIVATE recorder-options recorder-core recorder-dlclose)
target_link_options(everycall-recorder PRIVATE LINKER:--version-script=${versions},-z,now,-z,nodelete,-z,defs)
set_target_properties(everycall-recorder PROPERTIES SOVERSION 1 LINK_DEPENDS ${versions})

# One object with local symbols, which cannot clash with the program's.
set(merged ${CMAKE_CURRENT_BINARY_DIR}/recorder.o)
set(objects $<TARGET_OBJECTS:recorder-core> $<TARGET_OBJECTS:recorder-static-exec>)
add_custom_command(OUTPUT ${merged} DEPENDS recorder-core recorder-static-exec ${objects} COMMAND_EXPAND_LISTS
  COMMAND ${CMAKE_LINKER} -r -o ${merged} ${objects}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=text_* --localize-symbol=maps_*
          --localize-symbol=patch_* --localize-symbol=producer_* --localize-symbol=environment_*
          --localize-symbol=value_* --localize-symbol=mem* --localize-symbol=str* ${merged} VERBATIM)
add_library(everycall-recorder-static STATIC ${merged} $<TARGET_OBJECTS:recorder-dlclose>)

set_target_properties(everycall-recorder everycall-recorder-static PROPERTIES OUTPUT_NAME everycall
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR} ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
configure_file(${PROJECT_SOURCE_DIR}/include/everycall.h ${CMAKE_BINARY_DIR}/include/everycall.h COPYONLY)
add_dependencies(everycall everycall-recorder everycall-recorder-static)

install(TARGETS everycall-recorder everycall-recorder-static DESTINATION lib)
install(FILES ${PROJECT_SOURCE_DIR}/include/everycall.h DESTINATION include)
