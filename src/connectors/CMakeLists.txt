add_library(sluice_connectors STATIC registry.cc)

# Every folder here is a connector.
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt" "")
foreach(folder ${folders})
  add_subdirectory(${folder})
  target_link_libraries(sluice_connectors PUBLIC sluice_${folder})
endforeach()
