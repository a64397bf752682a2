# A toolchain file that provisions the pinned tools and builds with them.
# With CROSSWIRE_TESTS it provisions the default PyTorch too, unless CROSSWIRE_PYTHON names another.

function(crosswire_provision result name)
  execute_process(COMMAND ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../provision/provision.sh ${name} ${ARGN}
    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status)
  if(status EQUAL 3)
    message(FATAL_ERROR
      "This preset needs micromamba, mamba or conda on the PATH. Install one, or use your own "
      "PyTorch and the system's libraries:\n"
      "  cmake --preset system -DCROSSWIRE_PYTHON=/path/to/python")
  elseif(NOT status EQUAL 0)
    message(FATAL_ERROR "Could not set up ${name}; the cause is above.")
  endif()
  set(${result} ${prefix} PARENT_SCOPE)
endfunction()

crosswire_provision(tools tools --file ${CMAKE_CURRENT_LIST_DIR}/../env/tools.txt)
set(CMAKE_CXX_COMPILER ${tools}/bin/g++)
# With relative paths, the launcher's build and the tests' share the harness's objects.
# Setting up another environment hard-links the same headers, which changes their ctime.
cmake_path(SET checkout NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../..)
set(CMAKE_CXX_COMPILER_LAUNCHER ${tools}/bin/ccache base_dir=${checkout} sloppiness=include_file_ctime)
set(CMAKE_MAKE_PROGRAM ${tools}/bin/ninja CACHE FILEPATH "")
list(PREPEND CMAKE_PREFIX_PATH ${tools})

if(CROSSWIRE_TESTS AND NOT CROSSWIRE_PYTHON)
  set(releases ${CMAKE_CURRENT_LIST_DIR}/../../fixtures/releases)
  file(STRINGS ${releases}/default release)
  crosswire_provision(torch torch-${release}
    --file ${releases}/${release}.txt --file ${releases}/common.txt --triton-for ${release})
  set(CROSSWIRE_PYTHON ${torch}/bin/python)
endif()
