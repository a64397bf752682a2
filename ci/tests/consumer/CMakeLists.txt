# A user's project, which has only an installed crosswire.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
enable_testing()

find_package(crosswire 0.1 REQUIRED)
add_executable(program program.cc)
target_link_libraries(program PRIVATE crosswire::reference)

crosswire_add_test(NAME third-device DEVICES 3 COMMAND program cuda:2)
crosswire_add_test(NAME script COMMAND script.py)
crosswire_add_test(NAME past-the-last COMMAND program cuda:2)
crosswire_add_test(NAME gap COMMAND program cuda:1 quantized)
crosswire_add_test(NAME unusable OPTIONS --devices native COMMAND program cuda:1)
