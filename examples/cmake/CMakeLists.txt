# A program of two files, with a static library and a shared one. Each has an object on the device.
#
#   CXX=clang++-22 cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/survey
cmake_minimum_required(VERSION 3.16)
project(survey CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(zeoffload REQUIRED)

add_library(units SHARED units.cpp)
target_link_libraries(units PUBLIC zeoffload::openmp)

add_library(shapes STATIC shapes.cpp)
target_link_libraries(shapes PUBLIC units)

add_executable(survey main.cpp report.cpp)
target_link_libraries(survey PRIVATE shapes)
