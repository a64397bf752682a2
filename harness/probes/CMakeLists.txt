crosswire_add_native_module(crosswire_probes
  birthplaces.cc call_site.cc operator_probe.cc operator_watch.cc python_caller.cc)
target_link_libraries(crosswire_probes_native PRIVATE crosswire::torch)
crosswire_install_package(crosswire_probes)
