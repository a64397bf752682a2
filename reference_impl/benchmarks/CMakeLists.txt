# Built by ci/bench alone.

find_package(benchmark CONFIG QUIET)
if(NOT benchmark_FOUND)
  add_custom_target(reference_benchmark
    COMMAND ${CMAKE_COMMAND} -E echo "This needs Google Benchmark: apt-get install libbenchmark-dev"
    COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
  return()
endif()
add_executable(reference_benchmark EXCLUDE_FROM_ALL compile.cc main.cc overhead.cc steps.cc)
target_link_libraries(reference_benchmark PRIVATE crosswire::reference benchmark::benchmark Python::Python)
target_compile_definitions(reference_benchmark PRIVATE
  CROSSWIRE_PYTHON="${CROSSWIRE_PYTHON}" CROSSWIRE_PEERS="${CMAKE_CURRENT_SOURCE_DIR}")
# LibTorch's own data_parallel is in CUDA builds alone, and its header includes CUDA's.
find_path(CUDA_INCLUDE_DIR crt/host_config.h HINTS ENV CUDA_HOME /usr/local/cuda ${torch_root}/../triton/backends/nvidia
  PATH_SUFFIXES include)
if(CUDA_INCLUDE_DIR AND EXISTS ${torch_root}/lib/libtorch_cuda.so)
  target_compile_definitions(reference_benchmark PRIVATE CROSSWIRE_LIBTORCH_CUDA)
  target_include_directories(reference_benchmark SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(reference_benchmark PRIVATE ${torch_root}/lib/libtorch_cuda.so)
endif()
# Extension modules find CPython in the executable when libpython is static.
set_target_properties(reference_benchmark PROPERTIES ENABLE_EXPORTS ON CXX_VISIBILITY_PRESET hidden)
# The optimisation that the harness builds the library with.
target_compile_options(reference_benchmark PRIVATE -O2)
target_compile_options(crosswire_reference PRIVATE -O2)
