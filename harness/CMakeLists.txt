configure_file(build/config.h.in config.h @ONLY)

file(GLOB sources CONFIGURE_DEPENDS
  */*.cc)
list(FILTER sources EXCLUDE REGEX "_test\\.cc$|/(cli|fuzz)/[^/]*$")
add_library(crosswire_harness STATIC ${sources} ../fixtures/worker/protocol.cc)
target_include_directories(crosswire_harness PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(crosswire_harness SYSTEM PRIVATE ${TOML_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(crosswire_harness PUBLIC
  fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB commands CONFIGURE_DEPENDS cli/*.cc)
add_executable(crosswire ${commands})
# The harness is of no use without them.
add_dependencies(crosswire crosswire_attach crosswire_launches crosswire_lease crosswire_split crosswire_triton)
target_link_libraries(crosswire PRIVATE crosswire_harness CLI11::CLI11)

if(CROSSWIRE_TESTS)
  file(GLOB tests CONFIGURE_DEPENDS */*_test.cc)
  add_executable(harness_test ${tests})
  target_link_libraries(harness_test PRIVATE crosswire_harness GTest::gtest_main GTest::gmock)
  # ci/fuzz links it. It is here for the linter.
  add_library(fuzz_readers OBJECT EXCLUDE_FROM_ALL fuzz/main.cc)
  target_link_libraries(fuzz_readers PRIVATE crosswire_harness)
  gtest_discover_tests(harness_test TEST_PREFIX unit/ PROPERTIES LABELS unit)
endif()
