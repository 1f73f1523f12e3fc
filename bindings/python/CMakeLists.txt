find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(litevm_python NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_link_libraries(litevm_python PRIVATE $<TARGET_NAME_IF_EXISTS:litevm_xnnpack> litevm_static)
# Keeps this copy of litevm from being mistaken for another in the same process.
target_link_options(litevm_python PRIVATE LINKER:--exclude-libs,ALL)

# The build folder holds the whole package, for PYTHONPATH=BUILD/python.
set(package ${PROJECT_BINARY_DIR}/python/litevm)
set_target_properties(litevm_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB python_files CONFIGURE_DEPENDS litevm/*.py litevm/*.pyi litevm/py.typed)
foreach(file IN LISTS python_files)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
