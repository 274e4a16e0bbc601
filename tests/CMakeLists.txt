add_executable(stepper oracle/stepper.c)

add_executable(test_tool unit/test_tool.c)
add_executable(test_containers unit/test_containers.c
  ../src/engine/regions.c ../src/runtime/map.c ../src/runtime/memory.c)
foreach(unit tool containers)
  target_compile_options(test_${unit} PRIVATE -Wno-unused-parameter)
  target_link_libraries(test_${unit} everycall-tool cmocka)
  add_test(NAME unit-${unit} COMMAND test_${unit})
endforeach()

set(here ${CMAKE_CURRENT_SOURCE_DIR})
foreach(module command names attribution control processes callgrind translation)
  add_test(NAME ${module} COMMAND python3 -B -m unittest -v test_${module} WORKING_DIRECTORY ${here})
  set_tests_properties(${module} PROPERTIES ENVIRONMENT EVERYCALL_BUILD=${CMAKE_BINARY_DIR})
endforeach()

set(run_cases python3 -B ${here}/run_cases.py --timeout 120 --cache ${CMAKE_CURRENT_BINARY_DIR}/cases)
add_test(NAME cases COMMAND ${run_cases} --tool "'$<TARGET_FILE:everycall>' count" ${here}/cases)

# With so small a cache, it is flushed dozens of times in each case, and no count may change.
file(GLOB small_cases cases/*-*.c cases/*-*.cpp cases/*-*.S)
add_test(NAME cases-small-cache
  COMMAND ${run_cases} --tool "'$<TARGET_FILE:everycall>' count --code-cache-size=24K" ${small_cases})
set_tests_properties(cases cases-small-cache PROPERTIES RESOURCE_LOCK case_builds)
