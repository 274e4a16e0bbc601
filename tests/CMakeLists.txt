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
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(source ${modules})
  cmake_path(GET source STEM module)
  string(REPLACE test_ "" name ${module})
  add_test(NAME ${name} COMMAND python3 -B -m unittest -v ${module} WORKING_DIRECTORY ${here})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT EVERYCALL_BUILD=${CMAKE_BINARY_DIR})
endforeach()

set(run_cases python3 -B ${here}/run_cases.py --timeout 120 --cache ${CMAKE_CURRENT_BINARY_DIR}/cases)
add_test(NAME cases COMMAND ${run_cases} --tool "'$<TARGET_FILE:everycall>' count" ${here}/cases)

# With so small a cache, it is flushed dozens of times in each case, and no count may change.
file(GLOB small_cases cases/*-*.c cases/*-*.cpp cases/*-*.S)
add_test(NAME cases-small-cache
  COMMAND ${run_cases} --tool "'$<TARGET_FILE:everycall>' count --code-cache-size=24K" ${small_cases})
set_tests_properties(cases cases-small-cache PROPERTIES RESOURCE_LOCK case_builds)
