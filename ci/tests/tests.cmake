# The tests that drive the real command. Unit tests are declared beside their code.

if(NOT CROSSWIRE_PYTHON)
  message(FATAL_ERROR "The tests need a PyTorch: pass -DCROSSWIRE_PYTHON=/path/to/python")
endif()
set(crosswire $<TARGET_FILE:crosswire>)
set(environment --python ${CROSSWIRE_PYTHON})
# Our plugin would make a skip of a test that meets a gap, and here that is a failure.
set(pytest -m pytest -q -p no:cacheprovider -p no:crosswire)

# Exit 125 means both "skipped" and "unusable". This fails in the second case, and stops the rest.
add_test(NAME doctor COMMAND ${crosswire} doctor ${environment})
set_tests_properties(doctor PROPERTIES FIXTURES_SETUP environment)

# Only the cases, and gpu/tests.cmake, use any GPU that the machine has.
function(crosswire_test name label)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${label} FIXTURES_REQUIRED environment TIMEOUT 1200
    ENVIRONMENT "CROSSWIRE_UNDER_TEST=${crosswire};CUDA_VISIBLE_DEVICES=-1")
endfunction()

file(GLOB_RECURSE case_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/cases cases/*.py cases/*.cc)
list(FILTER case_files EXCLUDE REGEX "(^|/)[_.]")
foreach(file ${case_files})
  string(REGEX REPLACE "\\.(py|cc)$" "" id ${file})
  string(REPLACE "_" "-" id ${id})
  crosswire_test(${id} requires-multigpu ${crosswire} run ${id} ${environment})
  set_tests_properties(${id} PROPERTIES SKIP_RETURN_CODE 125 ENVIRONMENT "" RESOURCE_GROUPS 2,gpus:1)
endforeach()
crosswire_test(faults faults ${crosswire} run --faults ${environment})

set_target_properties(crosswire_emulated PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
add_subdirectory(reference_impl/tests)
add_subdirectory(reference_impl/benchmarks)
crosswire_test(reference-tests/python reference
  ${crosswire} exec ${environment} --count 3 -- ${CROSSWIRE_PYTHON} ${pytest} -m "not slow" reference_impl/tests)

crosswire_test(emulated/python emulated
  ${crosswire} exec ${environment} --count 4 -- ${CROSSWIRE_PYTHON} ${pytest} fixtures/emulated)

set(provisioning test_releases test_real_work test_split_coverage)
file(GLOB suites CONFIGURE_DEPENDS ci/tests/test_*.py)
foreach(suite ${suites})
  get_filename_component(name ${suite} NAME_WE)
  set(label command)
  if(name IN_LIST provisioning)
    set(label releases)
  endif()
  crosswire_test(${label}/${name} ${label} ${CROSSWIRE_PYTHON} ${pytest} -m "not slow" ${suite})
  if(name IN_LIST provisioning AND NOT CMAKE_TOOLCHAIN_FILE MATCHES "conda.cmake$")
    # These provision environments, which takes a conda package manager.
    set_tests_properties(${label}/${name} PROPERTIES DISABLED ON)
  endif()
endforeach()
add_executable(googletest_sample ci/tests/programs/googletest_sample.cc)
target_link_libraries(googletest_sample PRIVATE GTest::gtest_main)
set_property(TEST command/test_one_rule APPEND PROPERTY ENVIRONMENT
  GOOGLETEST_SAMPLE=$<TARGET_FILE:googletest_sample>)
# test_install builds it. It is here for the linter.
add_library(consumer_lint OBJECT EXCLUDE_FROM_ALL ci/tests/consumer/program.cc)
target_link_libraries(consumer_lint PRIVATE crosswire::reference)
set_property(TEST command/test_install command/test_one_rule APPEND PROPERTY ENVIRONMENT
  BUILD_UNDER_TEST=${PROJECT_BINARY_DIR} CMAKE_UNDER_TEST=${CMAKE_COMMAND} CXX=${CMAKE_CXX_COMPILER})

# Each runs only under `ctest -C slow`.
function(crosswire_slow_test name)
  add_test(NAME slow/${name} CONFIGURATIONS slow COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(slow/${name} PROPERTIES LABELS slow TIMEOUT 3600
    ENVIRONMENT "CROSSWIRE_UNDER_TEST=${crosswire};CUDA_VISIBLE_DEVICES=-1")
endfunction()
foreach(name abuse git_bisect install real_work releases setup)
  crosswire_slow_test(${name} ${CROSSWIRE_PYTHON} ${pytest} -m slow ci/tests/test_${name}.py)
endforeach()
set_property(TEST slow/install APPEND PROPERTY ENVIRONMENT
  BUILD_UNDER_TEST=${PROJECT_BINARY_DIR} CMAKE_UNDER_TEST=${CMAKE_COMMAND})
foreach(name page schemas searches slurm)
  crosswire_slow_test(${name} ${PROJECT_SOURCE_DIR}/ci/scripts/slow_python ${CROSSWIRE_PYTHON} ${pytest} ci/tests/slow/test_${name}.py)
endforeach()
crosswire_slow_test(field ${CROSSWIRE_PYTHON} ${pytest} ci/tests/slow/test_field.py)
crosswire_slow_test(reference-on-oldest ${crosswire} run reference --torch 2.3.1 --devices emulated)
crosswire_slow_test(reference-python
  ${crosswire} exec ${environment} --count 3 -- ${CROSSWIRE_PYTHON} ${pytest} -m slow reference_impl/tests)

# The longest start first, so that no core is idle at the end.
set_tests_properties(releases/test_releases command/test_library PROPERTIES COST 400)
set_tests_properties(faults releases/test_real_work command/test_check command/test_install
  command/test_one_rule command/test_pytest_plugin
  PROPERTIES COST 100)
if(CROSSWIRE_GPU_TESTS)
  include(ci/tests/gpu/tests.cmake)
endif()
