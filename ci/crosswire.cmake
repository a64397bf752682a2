# find_package(crosswire) includes this, as a project can from a checkout, to run its tests
# on crosswire's devices.
#
#   crosswire_add_test(NAME name [DEVICES n] [OPTIONS option...] COMMAND target-program-or-script [arg...])
#
# OPTIONS go to `crosswire exec`. CROSSWIRE_PYTHON names the interpreter whose PyTorch you link.

find_program(CROSSWIRE_COMMAND crosswire HINTS ${CMAKE_CURRENT_LIST_DIR}/.. REQUIRED)
set(CROSSWIRE_PYTHON "" CACHE FILEPATH "The interpreter whose PyTorch the tests link")

function(crosswire_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME;DEVICES" "OPTIONS;COMMAND")
  if(NOT test_NAME OR NOT test_COMMAND OR test_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
      "usage: crosswire_add_test(NAME name [DEVICES n] [OPTIONS option...] COMMAND program [arg...])")
  endif()
  if(NOT DEFINED test_DEVICES)
    set(test_DEVICES 2)
  endif()
  list(GET test_COMMAND 0 program)
  if(TARGET ${program})
    list(REMOVE_AT test_COMMAND 0)
    list(PREPEND test_COMMAND $<TARGET_FILE:${program}>)
  elseif(program MATCHES "\\.py$")
    cmake_path(ABSOLUTE_PATH program)
    list(REMOVE_AT test_COMMAND 0)
    list(PREPEND test_COMMAND python ${program})
  endif()
  set(options --count ${test_DEVICES} ${test_OPTIONS})
  if(CROSSWIRE_PYTHON)
    list(APPEND options --python ${CROSSWIRE_PYTHON})
  endif()

  # Exit 125 means both "met a gap" and "unusable". This fails in the second case.
  string(SHA1 setting "${options}")
  string(SUBSTRING ${setting} 0 8 setting)
  set(doctor crosswire-devices-${setting})
  if(NOT TEST ${doctor})
    add_test(NAME ${doctor} COMMAND ${CROSSWIRE_COMMAND} exec ${options} -- true)
    set_tests_properties(${doctor} PROPERTIES FIXTURES_SETUP ${doctor})
  endif()

  add_test(NAME ${test_NAME} COMMAND ${CROSSWIRE_COMMAND} exec ${options} -- ${test_COMMAND})
  # GoogleTest exits 0 when it has skipped every test.
  set_tests_properties(${test_NAME} PROPERTIES LABELS requires-multigpu FIXTURES_REQUIRED ${doctor}
    SKIP_RETURN_CODE 125 RESOURCE_GROUPS ${test_DEVICES},gpus:1
    FAIL_REGULAR_EXPRESSION "PASSED  . 0 tests")
endfunction()
