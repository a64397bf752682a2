crosswire_add_native_module(crosswire native.cc INSTALL COMPONENT python)
target_link_libraries(crosswire_native PRIVATE crosswire::reference crosswire::torch_python)
set_target_properties(crosswire_native PROPERTIES EXCLUDE_FROM_ALL ON)
# It only passes calls on.
target_compile_options(crosswire_native PRIVATE -O0)
crosswire_install_package(crosswire COMPONENT python)

# Any other program gets a stand-in for the native module, which builds it at the first import.
crosswire_install_package(crosswire)
