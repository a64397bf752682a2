# The reference library. Another project can take this folder alone, with add_subdirectory.

if(TARGET crosswire::torch)
  set(libtorch crosswire::torch)
else()
  find_package(Torch REQUIRED)
  set(libtorch torch)
endif()
find_package(Threads REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS crosswire/*.cc)
list(FILTER sources EXCLUDE REGEX "_test\\.cc$")

add_library(crosswire_reference STATIC ${sources})
add_library(crosswire::reference ALIAS crosswire_reference)
target_include_directories(crosswire_reference PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_features(crosswire_reference PUBLIC cxx_std_20)
target_link_libraries(crosswire_reference PUBLIC ${libtorch} Threads::Threads ${CMAKE_DL_LIBS})
# One translation unit, as LibTorch's headers are most of the cost.
set_target_properties(crosswire_reference PROPERTIES
  POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
