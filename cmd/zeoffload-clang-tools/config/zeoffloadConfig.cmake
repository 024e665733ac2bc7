# find_package(zeoffload) gives one target. Whatever links to it is compiled and linked for OpenMP offloading:
#
#   target_link_libraries(program PRIVATE zeoffload::openmp)

foreach(_zeoffload_language C CXX)
  set(_zeoffload_compiler CMAKE_${_zeoffload_language}_COMPILER)
  if(${_zeoffload_compiler}_LOADED AND (NOT ${_zeoffload_compiler}_ID STREQUAL "Clang" OR ${_zeoffload_compiler}_VERSION VERSION_LESS 22))
    set(zeoffload_FOUND FALSE)
    set(zeoffload_NOT_FOUND_MESSAGE "zeoffload needs clang 22 or later, but ${_zeoffload_compiler} is ${${_zeoffload_compiler}}. \
Configure a new build folder with -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22.")
    return()
  endif()
endforeach()

# The first is where it is installed, and the second where it is built.
get_filename_component(_zeoffload_folder "${CMAKE_CURRENT_LIST_DIR}/../../zeoffload/clang" ABSOLUTE)
if(NOT EXISTS "${_zeoffload_folder}")
  get_filename_component(_zeoffload_folder "${CMAKE_CURRENT_LIST_DIR}/../../clang" ABSOLUTE)
endif()

if(NOT TARGET zeoffload::openmp)
  add_library(zeoffload::openmp INTERFACE IMPORTED)
  set_target_properties(zeoffload::openmp PROPERTIES
    INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C,CXX>:--config=${_zeoffload_folder}/openmp.cfg>"
    INTERFACE_LINK_OPTIONS "--config=${_zeoffload_folder}/openmp-link.cfg")
endif()

unset(_zeoffload_compiler)
unset(_zeoffload_folder)
