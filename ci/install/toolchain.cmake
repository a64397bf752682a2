# A toolchain file: the system's compiler and libraries if it has them all, and else the pinned ones.

set(complete ON)
foreach(header CLI/CLI.hpp fmt/format.h nlohmann/json.hpp pugixml.hpp toml++/toml.h xxhash.h)
  unset(found)
  find_file(found ${header} PATHS /usr /usr/local ENV CMAKE_PREFIX_PATH PATH_SUFFIXES include NO_CACHE)
  if(NOT found)
    set(complete OFF)
  endif()
endforeach()
find_program(compiler NAMES $ENV{CXX} c++ g++ NO_CACHE)
# With no package manager, libraries.cmake names what is missing.
find_program(manager NAMES micromamba mamba conda $ENV{MAMBA_EXE} $ENV{CONDA_EXE} NO_CACHE)
if(manager AND NOT (complete AND compiler))
  include(${CMAKE_CURRENT_LIST_DIR}/../../harness/build/conda.cmake)
endif()
