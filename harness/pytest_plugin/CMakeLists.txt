crosswire_install_package(crosswire_pytest)

# With this record, pytest finds the plugin under `exec` and `check` though it is not installed.
set(record ${CMAKE_CURRENT_BINARY_DIR}/crosswire_pytest-${PROJECT_VERSION}.dist-info)
file(WRITE ${record}/METADATA "Metadata-Version: 2.1\nName: crosswire-pytest\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${record}/entry_points.txt "[pytest11]\ncrosswire = crosswire_pytest\n")
install(DIRECTORY ${record} DESTINATION site ${crosswire_runtime})
