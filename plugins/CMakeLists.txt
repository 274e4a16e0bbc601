# The compiler plugins. Each is built only where its compiler has headers.
option(EVERYCALL_PLUGINS "Build the compiler plugins" ON)
set(EVERYCALL_PLUGIN_GCC gcc CACHE STRING "The GCC that is to load the plugin")

# A compiler cannot load sanitized code.
if(NOT EVERYCALL_PLUGINS OR EVERYCALL_SANITIZE)
  return()
endif()
include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  return()
endif()
enable_language(CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
set(CMAKE_SHARED_MODULE_PREFIX "")
get_directory_property(options COMPILE_OPTIONS)
list(REMOVE_ITEM options -Wstrict-prototypes)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")

add_library(plugin-choices STATIC EXCLUDE_FROM_ALL
  choices.cpp
  ../src/base/error.c ../src/base/log.c ../src/base/memory.c ../src/base/text.c
  ../src/symbols/demangle.c ../src/symbols/pattern.c)
target_link_libraries(plugin-choices iberty)

function(compile_against target)
  # Optimising the compilers' headers, and describing them for a debugger, would only take time.
  target_compile_options(${target} PRIVATE -fno-rtti -O0 -g0)
  target_include_directories(${target} SYSTEM PRIVATE ${ARGN})
endfunction()

function(add_plugin name source)
  add_library(${name} MODULE ${source})
  compile_against(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
  target_link_libraries(${name} plugin-choices ${CMAKE_DL_LIBS})
  install(TARGETS ${name} DESTINATION lib/everycall)
endfunction()

execute_process(COMMAND ${EVERYCALL_PLUGIN_GCC} -print-file-name=plugin
  OUTPUT_VARIABLE gcc_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(EXISTS ${gcc_folder}/include/gcc-plugin.h)
  add_library(plugin-gcc OBJECT gcc/plugin.cpp)
  compile_against(plugin-gcc ${gcc_folder}/include)
  # Another GCC may lack some of the functions that the plugin calls. With weak references it can still
  # load the plugin, which then says that it does not fit.
  add_custom_command(OUTPUT weakened.o DEPENDS plugin-gcc $<TARGET_OBJECTS:plugin-gcc> VERBATIM
    COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=!*choices* --weaken-symbol=*
            $<TARGET_OBJECTS:plugin-gcc> weakened.o)
  add_plugin(instrument_attribute weakened.o)
endif()

# One pass for each LLVM that has headers.
file(GLOB llvm_configs /usr/lib/llvm-*/bin/llvm-config)
foreach(llvm_config llvm-config ${llvm_configs})
  execute_process(COMMAND ${llvm_config} --version --includedir OUTPUT_VARIABLE answer ERROR_QUIET)
  if(NOT answer MATCHES "^([0-9]+)[^\n]*\n([^\n]+)")
    continue()
  endif()
  set(pass instrument_attribute_clang${CMAKE_MATCH_1})
  set(headers ${CMAKE_MATCH_2})
  if(CMAKE_MATCH_1 GREATER_EQUAL 14 AND EXISTS ${headers}/llvm/Passes/PassPlugin.h
     AND NOT TARGET ${pass})
    add_plugin(${pass} llvm/pass.cpp ${headers})
    if(NOT TARGET instrument_attribute_clang)
      add_plugin(instrument_attribute_clang llvm/loader.cpp)
    endif()
  endif()
endforeach()
