# libFuzzer targets, one for each reader. tests/fuzz/run.sh builds and runs them.
option(EVERYCALL_FUZZ "Build the fuzz targets, with Clang" OFF)
if(NOT EVERYCALL_FUZZ)
  return()
endif()

set(checks -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(everycall-tool PUBLIC ${checks} -fsanitize=fuzzer-no-link)
target_link_options(everycall-tool PUBLIC ${checks})

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${targets})
  cmake_path(GET source STEM target)
  add_executable(${target} ${source})
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${target} everycall-viewer)
endforeach()
