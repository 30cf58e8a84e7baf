# find_package(Throng) gives the target Throng::Throng.
if(NOT TARGET Throng::Throng)
  get_filename_component(_throng "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(Throng::Throng SHARED IMPORTED)
  set_target_properties(Throng::Throng PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${_throng}/include")
  if(WIN32)
    set_target_properties(Throng::Throng PROPERTIES
      IMPORTED_LOCATION "${_throng}/lib/throng.dll" IMPORTED_IMPLIB "${_throng}/lib/throng.lib")
  else()
    set_target_properties(Throng::Throng PROPERTIES
      IMPORTED_LOCATION "${_throng}/lib/libthrong${CMAKE_SHARED_LIBRARY_SUFFIX}")
  endif()
  unset(_throng)
endif()
