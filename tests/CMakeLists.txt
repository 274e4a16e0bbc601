add_executable(stepper count/oracle/stepper.c)

file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${units})
  cmake_path(GET source STEM unit)
  add_executable(${unit} ${source})
  target_compile_options(${unit} PRIVATE -Wno-unused-parameter)
  target_link_libraries(${unit} everycall-tool cmocka)
  string(REPLACE test_ unit- name ${unit})
  add_test(NAME ${name} COMMAND ${unit})
endforeach()
target_sources(test_containers PRIVATE ../src/engine/linux/mapping_table.c ../src/runtime/map.c ../src/runtime/memory.c)
target_sources(test_decoder PRIVATE ../src/engine/x86/classify.c ../src/engine/x86/common_forms.c)
target_sources(test_emitter PRIVATE ../src/engine/x86/emit.c)

set(here ${CMAKE_CURRENT_SOURCE_DIR})

# These test what no build sanitizes: the engine, the plugins, the page and the installed files.
set(unsanitized cases-all-hot cases-small-cache count.repeatable count.serial count.simulation
  count.tiers count.translation count.transparency project.dist project.install project.manual
  trace.lttng trace.plugins view.viewer)

# The longest tests, last the longest of all. They start first, so that the cores finish together.
set(long cases-small-cache trace.trace pgo.users count.names project.install count.repeatable
  project.manual count.attribution report.readers count.simulation pgo.oracle view.viewer cases
  trace.plugins)

function(add_script_test name)
  if(EVERYCALL_SANITIZE AND name IN_LIST unsanitized)
    return()
  endif()
  add_test(NAME ${name} COMMAND python3 -B ${ARGN} WORKING_DIRECTORY ${here})
  list(FIND long ${name} rank)
  math(EXPR cost "${rank} + 2")
  set_tests_properties(${name} PROPERTIES COST ${cost}
    ENVIRONMENT "EVERYCALL_BUILD=${CMAKE_BINARY_DIR};DEBUGINFOD_URLS=;XDG_CACHE_HOME=${CMAKE_BINARY_DIR}/cache")
endfunction()

# count/test_names.py becomes the test count.names.
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${here} */test_*.py)
list(FILTER modules EXCLUDE REGEX ^soak/)
foreach(source ${modules})
  string(REGEX REPLACE "(.*)/(.*).py" "\\1.\\2" module ${source})
  string(REPLACE .test_ . name ${module})
  add_script_test(${name} -m unittest -v ${module})
endforeach()

# Every build runs the same programs, so they are compiled once.
set(run_cases support/run_cases.py --timeout 120 --cache ${PROJECT_SOURCE_DIR}/build/cases)
set(count "'$<TARGET_FILE:everycall>' count")
add_script_test(cases ${run_cases} --tool ${count} ${here}/count/cases)

# With so small a cache, it is flushed dozens of times in each case, and no count may change.
file(GLOB small_cases count/cases/*-*.c count/cases/*-*.cpp count/cases/*-*.S)
add_script_test(cases-small-cache ${run_cases} --tool "${count} --code-cache-size=24K" ${small_cases})

# Nor may any when every call that can be inlined is.
add_script_test(cases-all-hot ${run_cases} --tool "${count} --hot-calls=1" ${small_cases})
if(TEST cases-small-cache)
  set_tests_properties(cases cases-small-cache cases-all-hot PROPERTIES RESOURCE_LOCK case_builds)
  # Both run Ninja in the build directory.
  set_tests_properties(project.dist project.install PROPERTIES RESOURCE_LOCK build_directory)
endif()
