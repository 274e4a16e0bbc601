add_executable(stepper oracle/stepper.c)

file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${units})
  cmake_path(GET source STEM unit)
  add_executable(${unit} ${source})
  target_compile_options(${unit} PRIVATE -Wno-unused-parameter)
  target_link_libraries(${unit} everycall-tool cmocka)
  string(REPLACE test_ unit- name ${unit})
  add_test(NAME ${name} COMMAND ${unit})
endforeach()
target_sources(test_containers PRIVATE ../src/engine/regions.c ../src/runtime/map.c ../src/runtime/memory.c)

set(here ${CMAKE_CURRENT_SOURCE_DIR})

# These test what no build sanitizes: the engine, the plugins, the page and the installed files.
set(unsanitized cases-small-cache install lttng manual plugins repeatable simulation translation viewer)

# The longest tests, last the longest of all. They start first, so that the cores finish together.
set(long cases-small-cache trace pgo_users names install repeatable manual attribution readers
  simulation pgo_oracle viewer cases plugins)

function(add_script_test name)
  if(EVERYCALL_SANITIZE AND name IN_LIST unsanitized)
    return()
  endif()
  add_test(NAME ${name} COMMAND python3 -B ${ARGN} WORKING_DIRECTORY ${here})
  list(FIND long ${name} rank)
  math(EXPR cost "${rank} + 2")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT EVERYCALL_BUILD=${CMAKE_BINARY_DIR} COST ${cost})
endfunction()

file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(source ${modules})
  cmake_path(GET source STEM module)
  string(REPLACE test_ "" name ${module})
  add_script_test(${name} -m unittest -v ${module})
endforeach()

# Every build runs the same programs, so they are compiled once.
set(run_cases run_cases.py --timeout 120 --cache ${PROJECT_SOURCE_DIR}/build/cases)
set(count "'$<TARGET_FILE:everycall>' count")
add_script_test(cases ${run_cases} --tool ${count} ${here}/cases)

# With so small a cache, it is flushed dozens of times in each case, and no count may change.
file(GLOB small_cases cases/*-*.c cases/*-*.cpp cases/*-*.S)
add_script_test(cases-small-cache ${run_cases} --tool "${count} --code-cache-size=24K" ${small_cases})
if(TEST cases-small-cache)
  set_tests_properties(cases cases-small-cache PROPERTIES RESOURCE_LOCK case_builds)
endif()
