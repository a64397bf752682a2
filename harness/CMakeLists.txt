configure_file(env/config.h.in config.h @ONLY)

add_library(crosswire_harness STATIC
  base/files.cc
  base/interrupt.cc
  base/process.cc
  base/text.cc
  base/version.cc
  catalog/catalog.cc
  catalog/header.cc
  catalog/saved_case.cc
  catalog/script_block.cc
  diagnose/activity.cc
  diagnose/caches.cc
  diagnose/diagnose.cc
  diagnose/events.cc
  diagnose/evidence.cc
  diagnose/frames.cc
  diagnose/guards.cc
  diagnose/launches.cc
  diagnose/operators.cc
  diagnose/reference.cc
  diagnose/replicas.cc
  env/dependencies.cc
  env/environment.cc
  env/folders.cc
  env/gpus.cc
  env/provider.cc
  env/python.cc
  env/reference.cc
  env/releases.cc
  env/runtime.cc
  hunt/script.cc
  hunt/search.cc
  hunt/trial.cc
  report/catalogue.cc
  report/console.cc
  report/json_report.cc
  report/markup.cc
  run/executor.cc
  run/judge.cc
  run/outcome.cc
  run/result.cc
  run/runner.cc
  run/source_lines.cc
  run/symptom.cc
  run/traceback.cc
  run/worker_process.cc
  worker/protocol.cc)
target_include_directories(crosswire_harness PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(crosswire_harness SYSTEM PRIVATE ${TOML_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
target_link_libraries(crosswire_harness PUBLIC
  fmt::fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

add_executable(crosswire
  cli/check_command.cc
  cli/doctor_command.cc
  cli/exec_command.cc
  cli/findings_command.cc
  cli/hunt_command.cc
  cli/list_command.cc
  cli/main.cc
  cli/options.cc
  cli/presentation.cc
  cli/run_command.cc
  cli/save.cc)
target_link_libraries(crosswire PRIVATE crosswire_harness CLI11::CLI11)

if(CROSSWIRE_TESTS)
  file(GLOB tests CONFIGURE_DEPENDS */*_test.cc)
  add_executable(harness_test ${tests})
  target_link_libraries(harness_test PRIVATE crosswire_harness GTest::gtest_main GTest::gmock)
  gtest_discover_tests(harness_test TEST_PREFIX unit/ PROPERTIES LABELS unit)
endif()
