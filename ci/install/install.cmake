# What `cmake --install` and the wheel hold. The harness finds the rest from its own path.

# Whatever links LibTorch is built where it is used, so its sources are installed.
set(share share/crosswire)
install(FILES CMakeLists.txt DESTINATION ${share})
install(DIRECTORY cases fixtures reference_impl DESTINATION ${share}
  PATTERN __pycache__ EXCLUDE PATTERN "test_*" EXCLUDE PATTERN "*_test.cc" EXCLUDE
  REGEX "reference_impl/(tests|benchmarks)$" EXCLUDE)
install(DIRECTORY harness/pytest_plugin
  DESTINATION ${share}/harness
  PATTERN __pycache__ EXCLUDE PATTERN "*_test.cc" EXCLUDE)
install(DIRECTORY harness/build harness/env harness/hunt harness/provision
  DESTINATION ${share}/harness USE_SOURCE_PERMISSIONS
  PATTERN __pycache__ EXCLUDE PATTERN "*.cc" EXCLUDE PATTERN "*.h" EXCLUDE)
install(DIRECTORY harness/cli/checks DESTINATION ${share}/harness/cli)
install(DIRECTORY reports/page DESTINATION ${share}/reports)
install(FILES reports/report.schema.json DESTINATION ${share}/reports)

# Libraries that are not the system's come along, as the tools that had them may be deleted.
# A build path of its own would be padded with an empty entry, which means the current folder.
set_target_properties(crosswire PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/crosswire"
  BUILD_WITH_INSTALL_RPATH ON)
crosswire_keep_library_paths(crosswire)
target_link_options(crosswire PRIVATE LINKER:--disable-new-dtags)
install(TARGETS crosswire RUNTIME_DEPENDENCY_SET needed RUNTIME DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET needed
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread)\\.so"
  POST_EXCLUDE_REGEXES "^(/usr)?/lib(64)?/"
  LIBRARY DESTINATION lib/crosswire)
set_target_properties(crosswire_attach crosswire_launches crosswire_lease crosswire_split crosswire_triton PROPERTIES INSTALL_RPATH "")
install(TARGETS crosswire_attach crosswire_launches crosswire_lease crosswire_split crosswire_triton
  LIBRARY DESTINATION lib/crosswire)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/crosswireConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES ci/crosswire.cmake ci/install/crosswireConfig.cmake
  ${PROJECT_BINARY_DIR}/crosswireConfigVersion.cmake DESTINATION lib/cmake/crosswire)

# In a wheel the above is under crosswire_command/, and the packages are beside that.
if(SKBUILD)
  install(DIRECTORY ci/install/python/ reference_impl/python/ harness/pytest_plugin/
    DESTINATION ${SKBUILD_PLATLIB_DIR} FILES_MATCHING PATTERN "*.py" PATTERN __pycache__ EXCLUDE)
endif()
