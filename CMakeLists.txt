cmake_minimum_required(VERSION 3.20)
project(everycall VERSION 0.1.0 LANGUAGES C ASM
  DESCRIPTION "Exact profiler and call tracer for native programs")

option(EVERYCALL_WERROR "Treat warnings as errors" OFF)
option(EVERYCALL_SANITIZE "Build the code outside the profiled process with ASan and UBSan" OFF)
option(EVERYCALL_TESTS "Build the unit tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})

include(packaging/dependencies.cmake)

include_directories(src)
add_compile_definitions(_GNU_SOURCE EVERYCALL_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers
                    $<$<BOOL:${EVERYCALL_WERROR}>:-Werror>)

function(sources_of variable)
  list(TRANSFORM ARGN REPLACE ".+" "src/\\0/*.[cS]")
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# The engine runs inside the user's process. It leaves the vector registers and fs alone, and must
# not call the C library, which is only there because Zydis needs it.
sources_of(engine_sources runtime engine engine/* probes probes/*)
add_executable(everycall-engine ${engine_sources} src/recorder/producer.c)
target_compile_options(everycall-engine PRIVATE
  -fPIE -mgeneral-regs-only -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE -fno-builtin-bcmp)
set_source_files_properties(src/runtime/string.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
# Its address is fixed, since saved code refers to it. See src/engine/layout.h.
target_link_options(everycall-engine PRIVATE -pie LINKER:-z,now,-Ttext-segment=0x554100000000)
target_link_libraries(everycall-engine Zydis)

# Each schema in src/formats becomes NAME.pb-c.h and its code.
file(GLOB schemas CONFIGURE_DEPENDS src/formats/*.proto)
set(generated ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(schema ${schemas})
  cmake_path(GET schema STEM name)
  add_custom_command(OUTPUT ${generated}/${name}.pb-c.c ${generated}/${name}.pb-c.h DEPENDS ${schema}
    COMMAND protoc-c --c_out=${generated} --proto_path=${PROJECT_SOURCE_DIR}/src/formats ${schema})
  list(APPEND schema_sources ${generated}/${name}.pb-c.c)
endforeach()

sources_of(tool_sources base symbols profile timeline formats launch count trace pgo report)
add_library(everycall-tool STATIC ${tool_sources} ${schema_sources})
target_include_directories(everycall-tool SYSTEM PUBLIC ${generated})
target_link_libraries(everycall-tool dw elf iberty deflate lzma z zstd jansson protobuf-c Zydis m pthread)
if(EVERYCALL_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(everycall-tool PUBLIC ${sanitizers} -O1)
  target_link_options(everycall-tool PUBLIC ${sanitizers})
endif()

# The flags that give every function hooks. -fprofile is -pg without gprof's start-up code. The last
# two keep tail calls nested, and functions with equal bodies apart.
set(GCC_HOOKS "-fprofile -mfentry -minstrument-return=call -fno-optimize-sibling-calls -fno-ipa-icf")
set(CLANG_HOOKS "-finstrument-functions-after-inlining")

sources_of(command_sources cli)
add_executable(everycall ${command_sources})
target_compile_definitions(everycall PRIVATE GCC_HOOKS="${GCC_HOOKS}" CLANG_HOOKS="${CLANG_HOOKS}")
target_link_libraries(everycall everycall-tool)
add_dependencies(everycall everycall-engine)

# Under these names, everycall stands in for Valgrind's programs.
foreach(name valgrind callgrind_control)
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/compat ${CMAKE_BINARY_DIR}/installed-compat)
  file(CREATE_LINK ../everycall ${CMAKE_BINARY_DIR}/compat/${name} SYMBOLIC)
  file(CREATE_LINK ../../../bin/everycall ${CMAKE_BINARY_DIR}/installed-compat/${name} SYMBOLIC)
  install(FILES ${CMAKE_BINARY_DIR}/installed-compat/${name} DESTINATION libexec/everycall/compat)
endforeach()

foreach(part src/recorder src/server plugins packaging)
  add_subdirectory(${part})
endforeach()

add_executable(demo EXCLUDE_FROM_ALL examples/words.c)
target_compile_options(demo PRIVATE -g -O1 -fno-inline)

install(TARGETS everycall DESTINATION bin)
install(TARGETS everycall-engine DESTINATION libexec/everycall)

add_subdirectory(tests/fuzz)
if(EVERYCALL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
