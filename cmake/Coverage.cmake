# Counts the lines that run in the code that stands between a file and the interpreter.

file(GLOB_RECURSE counted_sources serializer/*.cpp)
set_source_files_properties(${counted_sources} bytecode/verifier.cpp bytecode/flow_graph.cpp
  TARGET_DIRECTORY litevm_serializer litevm_bytecode
  PROPERTIES COMPILE_OPTIONS "--coverage;-O0" SKIP_PRECOMPILE_HEADERS ON)
link_libraries(--coverage)
