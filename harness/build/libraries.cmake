# Finds the harness's libraries, and names all that are missing at once.

set(missing)
macro(require found debian_package)
  if(NOT ${found})
    list(APPEND missing ${debian_package})
  endif()
endmacro()

find_package(Threads REQUIRED)
find_package(CLI11 2.1 QUIET)
require(CLI11_FOUND libcli11-dev)
find_package(fmt 9 QUIET)
require(fmt_FOUND libfmt-dev)
find_package(nlohmann_json 3.10 QUIET)
require(nlohmann_json_FOUND nlohmann-json3-dev)
find_package(pugixml QUIET)
require(pugixml_FOUND libpugixml-dev)
# These two are used as headers alone, so any copy under CMAKE_PREFIX_PATH will do.
find_path(TOML_INCLUDE_DIR toml++/toml.h)
require(TOML_INCLUDE_DIR libtomlplusplus-dev)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
require(XXHASH_INCLUDE_DIR libxxhash-dev)
find_package(GTest CONFIG QUIET)
if(TARGET GTest::gmock)
  set(gtest_folder ${GTest_DIR})
endif()
if(CROSSWIRE_TESTS)
  require(gtest_folder "libgtest-dev libgmock-dev")
endif()

if(missing)
  list(JOIN missing " " missing)
  message(FATAL_ERROR
    "crosswire is missing C++ libraries. Either install micromamba, mamba or conda, and "
    "./crosswire fetches them; or name a prefix that has them in CMAKE_PREFIX_PATH; or, on Debian "
    "or Ubuntu:\n"
    "  apt-get install ${missing}")
endif()
