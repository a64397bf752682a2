# The library's unit tests and its cases in one program, under sanitizers.

option(CROSSWIRE_SANITIZE "Run the reference's tests under ASan, UBSan and TSan" ON)

find_package(nlohmann_json REQUIRED)
get_target_property(library_sources crosswire_reference SOURCES)
file(GLOB unit_tests CONFIGURE_DEPENDS ../crosswire/*_test.cc)
file(GLOB cases CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cases/reference/*.cc)
list(APPEND cases ${PROJECT_SOURCE_DIR}/fixtures/case_runner/stand_in_driver.cc)

function(add_reference_test name flags)
  add_executable(reference_${name}_test main.cc ${library_sources} ${ARGN})
  # One translation unit, as LibTorch's headers are most of the cost.
  set_target_properties(reference_${name}_test PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(reference_${name}_test PRIVATE ..)
  target_link_libraries(reference_${name}_test PRIVATE crosswire::torch GTest::gmock nlohmann_json::nlohmann_json)
  target_compile_options(reference_${name}_test PRIVATE -O0 ${flags})
  target_link_options(reference_${name}_test PRIVATE ${flags})
  crosswire_test(reference-tests/${name} reference
    ${crosswire} exec ${environment} --count 4 -- $<TARGET_FILE:reference_${name}_test> --gtest_filter=-Fused*)
  set_property(TEST reference-tests/${name} APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=1)
endfunction()

if(CROSSWIRE_SANITIZE)
  add_reference_test(asan "-fsanitize=address,undefined;-fno-sanitize-recover=all" ${unit_tests} ${cases} canary.cc)
  crosswire_test(reference-tests/asan-canary reference ${crosswire} exec ${environment} --
    $<TARGET_FILE:reference_asan_test> --gtest_filter=Canary.*Leak* --gtest_also_run_disabled_tests)
  set_tests_properties(reference-tests/asan-canary PROPERTIES PASS_REGULAR_EXPRESSION "Direct leak of 4321 byte")
  # A process chooses its back end once, and these need the stand-in for the driver.
  crosswire_test(reference-tests/asan-fused reference ${crosswire} exec ${environment} --count 4 --
    $<TARGET_FILE:reference_asan_test> --gtest_filter=Fused*)
  set_property(TEST reference-tests/asan reference-tests/asan-canary reference-tests/asan-fused APPEND PROPERTY ENVIRONMENT
    LSAN_OPTIONS=suppressions=reference_impl/tests/leaks.supp)
  add_reference_test(tsan "-fsanitize=thread;-Wno-tsan" ../crosswire/threads_test.cc canary.cc first_use.cc)
  crosswire_test(reference-tests/tsan-first-use reference ${crosswire} exec ${environment} --
    $<TARGET_FILE:reference_tsan_test> --gtest_filter=FirstUse.*)
  crosswire_test(reference-tests/tsan-canary reference ${crosswire} exec ${environment} --
    $<TARGET_FILE:reference_tsan_test> --gtest_filter=Canary.*Race --gtest_also_run_disabled_tests)
  set_tests_properties(reference-tests/tsan-canary PROPERTIES PASS_REGULAR_EXPRESSION "data race [^\n]*Canary")
  set_tests_properties(reference-tests/asan reference-tests/asan-fused reference-tests/tsan
    PROPERTIES FAIL_REGULAR_EXPRESSION SKIPPED)
else()
  add_reference_test(plain "" ${unit_tests} ${cases})
endif()

# For the linter: the library and all that tests it, once. ci/fuzz links the fuzzer.
add_library(reference_lint OBJECT EXCLUDE_FROM_ALL
  main.cc ${library_sources} ${unit_tests} ${cases} canary.cc first_use.cc fuzz_disk_cache.cc)
target_include_directories(reference_lint PRIVATE ..)
target_link_libraries(reference_lint PRIVATE crosswire::torch GTest::gmock nlohmann_json::nlohmann_json)
