# find_package(crosswire) includes this, as a project can from a checkout, to run its tests
# on crosswire's devices.
#
#   crosswire_add_test(NAME name [DEVICES n] [OPTIONS option...] COMMAND target-program-or-script [arg...])
#
# OPTIONS go to `crosswire check`. CROSSWIRE_PYTHON names the interpreter whose PyTorch you link.

find_program(CROSSWIRE_COMMAND crosswire HINTS ${CMAKE_CURRENT_LIST_DIR}/.. REQUIRED)
set(CROSSWIRE_PYTHON "" CACHE FILEPATH "The interpreter whose PyTorch the tests link")

# CTest does not run a test that asks for more GPUs than there are, though one could be split for
# it. Only the machine that runs the tests knows how many it has, so CTest settles that as it starts.
# It reads a subfolder's scripts after the tests that they change.
function(_crosswire_ask_for_gpus test count)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/crosswire-gpus)
  get_directory_property(is_started CROSSWIRE_ASKS_FOR_GPUS)
  if(NOT is_started)
    set_directory_properties(PROPERTIES CROSSWIRE_ASKS_FOR_GPUS ON)
    file(WRITE ${folder}/CMakeLists.txt
      "set_directory_properties(PROPERTIES TEST_INCLUDE_FILES [==[${folder}/ask.cmake]==])\n")
    file(WRITE ${folder}/ask.cmake
      "execute_process(COMMAND [==[${CROSSWIRE_COMMAND}]==] env gpus OUTPUT_VARIABLE gpus)\n")
    add_subdirectory(${folder} ${folder}/tests)
  endif()
  file(APPEND ${folder}/ask.cmake
    "set(groups ${count})\nif(gpus LESS groups)\n  set(groups 1)\nendif()\n"
    "set_tests_properties([==[${test}]==] PROPERTIES RESOURCE_GROUPS \${groups},gpus:1)\n")
endfunction()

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

  add_test(NAME ${test_NAME} COMMAND ${CROSSWIRE_COMMAND} check ${options} -- ${test_COMMAND})
  _crosswire_ask_for_gpus(${test_NAME} ${test_DEVICES})
  set_tests_properties(${test_NAME} PROPERTIES LABELS requires-multigpu FIXTURES_REQUIRED ${doctor}
    SKIP_RETURN_CODE 125)
endfunction()
