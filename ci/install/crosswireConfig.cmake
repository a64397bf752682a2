# find_package(crosswire) gives crosswire_add_test(). With a LibTorch it also gives
# crosswire::reference: set CROSSWIRE_PYTHON, or call find_package(Torch) first.

get_filename_component(crosswire_PREFIX ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
find_program(CROSSWIRE_COMMAND crosswire PATHS ${crosswire_PREFIX}/bin NO_DEFAULT_PATH REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/crosswire.cmake)

if(CROSSWIRE_PYTHON AND NOT TARGET crosswire::torch AND NOT TARGET torch)
  include(${crosswire_PREFIX}/share/crosswire/harness/build/torch.cmake)
endif()
# LibTorch has no stable ABI, so the library is compiled against the user's, and only if it is linked.
if(NOT TARGET crosswire::reference AND (TARGET crosswire::torch OR TARGET torch))
  add_subdirectory(${crosswire_PREFIX}/share/crosswire/reference_impl
    ${CMAKE_BINARY_DIR}/crosswire-reference EXCLUDE_FROM_ALL)
endif()
