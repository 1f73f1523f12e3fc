# What `cmake --install` lays down, for a wheel or for C and C++ projects.

if(SKBUILD)
  install(TARGETS litevm_python LIBRARY DESTINATION litevm)
  install(TARGETS lite_run lite_tool RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
endif()
if(NOT LITEVM_INSTALL)
  return()
endif()

install(TARGETS litevm EXPORT litevm INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET litevm_xnnpack)
  install(TARGETS litevm_xnnpack EXPORT litevm)
endif()
install(DIRECTORY include/litevm TYPE INCLUDE)

if(LITEVM_BUILD_TOOLS)
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  if(APPLE)
    set_target_properties(lite_run lite_tool PROPERTIES INSTALL_RPATH @loader_path/${bin_to_lib})
  else()
    set_target_properties(lite_run lite_tool PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
  endif()
  install(TARGETS lite_run lite_tool)
endif()

# The headers name no dependency, and an archive's are plain link items, so nothing is looked for.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/litevm)
install(EXPORT litevm NAMESPACE litevm:: FILE litevm-targets.cmake DESTINATION ${package_dir})
file(CONFIGURE OUTPUT litevm-config.cmake CONTENT [[
include(${CMAKE_CURRENT_LIST_DIR}/litevm-targets.cmake)
]] @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(litevm-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/litevm-config.cmake ${PROJECT_BINARY_DIR}/litevm-config-version.cmake
  DESTINATION ${package_dir})

# An archive needs its libraries with or without --static, and a shared library never does.
string(JOIN " " pc_libraries -llitevm ${LITEVM_ARCHIVE_NEEDS})
# Paths are relative to the file, so that `cmake --install --prefix` works.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(CONFIGURE OUTPUT litevm.pc CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@pc_to_include@

Name: litevm
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} @pc_libraries@
]] @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/litevm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
