# Finds the LibTorch and the Python of CROSSWIRE_PYTHON, as crosswire::torch and
# crosswire::torch_python. TorchConfig.cmake is not used: on a CUDA build it demands a CUDA Toolkit.

execute_process(
  COMMAND ${CROSSWIRE_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/../provision/describe_python.py --abi
  OUTPUT_VARIABLE description COMMAND_ERROR_IS_FATAL ANY)
string(JSON torch_root GET "${description}" torch root)
string(JSON torch_version GET "${description}" torch version)
string(JSON torch_python_library GET "${description}" torch python_library)
string(JSON torch_cxx11_abi GET "${description}" cxx11_abi)
string(JSON python_prefix GET "${description}" base_prefix)
string(JSON count LENGTH "${description}" torch include)
set(torch_includes)
foreach(position RANGE 1 ${count})
  math(EXPR position "${position} - 1")
  string(JSON folder GET "${description}" torch include ${position})
  list(APPEND torch_includes ${folder})
  if(EXISTS ${folder}/torch/csrc/api/include)
    list(APPEND torch_includes ${folder}/torch/csrc/api/include)
  endif()
endforeach()
string(REGEX MATCH "^([0-9]+)\\.([0-9]+)" _ ${torch_version})
math(EXPR torch_number "${CMAKE_MATCH_1} * 100 + ${CMAKE_MATCH_2}")

set(Python_EXECUTABLE ${CROSSWIRE_PYTHON})
find_package(Python COMPONENTS Interpreter Development.Module Development.Embed)
if(NOT Python_FOUND)
  message(FATAL_ERROR
    "crosswire embeds Python, and found no headers or no libpython for ${CROSSWIRE_PYTHON}. "
    "Install them; on Debian or Ubuntu: apt-get install python3-dev")
endif()

# The environment's libstdc++ must win over the system's, which may be too old for its LibTorch.
set(CMAKE_INSTALL_RPATH "$ORIGIN" ${torch_root}/lib ${python_prefix}/lib)
set(CMAKE_BUILD_RPATH ${CMAKE_INSTALL_RPATH})

add_library(crosswire::pybind11 INTERFACE IMPORTED)
target_include_directories(crosswire::pybind11 INTERFACE ${torch_includes})

add_library(crosswire::torch INTERFACE IMPORTED)
target_include_directories(crosswire::torch INTERFACE ${torch_includes})
target_compile_definitions(crosswire::torch INTERFACE
  CROSSWIRE_TORCH=${torch_number} _GLIBCXX_USE_CXX11_ABI=${torch_cxx11_abi})
target_link_libraries(crosswire::torch INTERFACE
  ${torch_root}/lib/libc10.so ${torch_root}/lib/libtorch_cpu.so)

# LibTorch's own dependencies are its loader's business, and an old-style path serves them too.
target_link_options(crosswire::torch INTERFACE LINKER:--allow-shlib-undefined,--disable-new-dtags)

add_library(crosswire::torch_python INTERFACE IMPORTED)
target_link_libraries(crosswire::torch_python INTERFACE
  crosswire::torch ${torch_python_library})

# What is built for one PyTorch goes into the cache, and is no part of `cmake --install`.
set(crosswire_runtime COMPONENT runtime EXCLUDE_FROM_ALL)

# Installs a Python package into site/, the one folder that goes on PYTHONPATH.
# Further arguments go to install().
function(crosswire_install_package folder)
  install(DIRECTORY ${folder} DESTINATION site ${crosswire_runtime} ${ARGN}
    FILES_MATCHING PATTERN "*.py" PATTERN "__pycache__" EXCLUDE)
endfunction()

# Builds PACKAGE._native from sources. What follows INSTALL goes to install().
function(crosswire_add_native_module package)
  cmake_parse_arguments(PARSE_ARGV 1 module "" "" INSTALL)
  Python_add_library(${package}_native MODULE ${module_UNPARSED_ARGUMENTS})
  set_target_properties(${package}_native PROPERTIES OUTPUT_NAME _native CXX_VISIBILITY_PRESET hidden)
  install(TARGETS ${package}_native DESTINATION site/${package} ${crosswire_runtime} ${module_INSTALL})
endfunction()
