# Makes the builds that ship in an app smaller: selective ones, and those for a phone.

if(NOT LITEVM_SELECTED_OPS AND NOT ANDROID AND NOT IOS AND NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm|aarch64)")
  return()
endif()

# These are compiled for size. The first never loop over a tensor's elements.
set(patterns bytecode/* debug/* runtime/* serializer/* ops/builtin ops/builtins/*
  core/error core/nesting core/registry core/repr core/scanner core/schema core/type
  ops/executorch/primitives ops/tensor/properties ops/tensor/reshape ops/tensor/slices ops/tensor/views
  # These check arguments, and leave the long float32 and int8 loops to the kernels.
  ops/executorch/cached_attention ops/executorch/copies ops/executorch/integer_weights ops/indexing/subscripts
  ops/linalg/decompositions ops/linalg/einsum ops/linalg/products ops/nn/attention ops/nn/batch_norm
  ops/nn/constant_products ops/nn/convolution* ops/nn/images ops/nn/linear ops/nn/matmul ops/nn/pooling
  ops/nn/prepa* ops/nn/transformer ops/nn/transposed_convolution ops/nn/volumes ops/nn/weights
  ops/quantized/activations ops/quantized/conversions ops/quantized/convolution* ops/quantized/linear
  ops/quantized/plain_forms ops/quantized/recurrent ops/recurrent/networks
  ops/spectral/fft ops/spectral/short_time ops/spectral/windows
  ops/tensor/conversions ops/tensor/copies ops/tensor/dropout ops/tensor/join ops/tensor/overlays
  ops/tensor/reinterpret ops/xnnpack/layer*
  # These spend their time in the kernels, or in the C library's functions.
  ops/elementwise/special ops/elementwise/transcendental
  # Inference spends little time in these.
  ops/creation/* ops/executorch/gradients ops/linalg/functions ops/linalg/qr ops/linalg/solving ops/losses/*
  ops/nn/patches ops/quantized/fake_quantization ops/reduction/calculus ops/reduction/histograms
  ops/sorting/statistics ops/sorting/unique)
if(LITEVM_SELECTED_OPS)
  # These are in nearly every model, and leave the long float32 loops to the kernels.
  list(APPEND patterns core/* vm/routine
    ops/elementwise/arithmetic ops/elementwise/clamp ops/elementwise/driver ops/elementwise/result
    ops/elementwise/runner ops/elementwise/small
    ops/kernels/convolution ops/kernels/dispatch ops/kernels/filter ops/kernels/stream ops/kernels/winograd
    ops/reduction/axes ops/reduction/driver ops/reduction/sums)
  # This slows a loop over numbers several times, so it is only for models whose time goes on kernels.
  if(LITEVM_KEPT_ROWS MATCHES "(^|;)(convolution|prepacked|quantized_conv)_operators ")
    list(APPEND patterns vm/interpreter)
  else()
    # At link time it would get another source's small copies of inline functions, and not inline them.
    set_property(SOURCE ${PROJECT_SOURCE_DIR}/vm/interpreter.cpp TARGET_DIRECTORY litevm_vm APPEND PROPERTY
      COMPILE_OPTIONS -fno-lto)
  endif()
endif()
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
list(TRANSFORM patterns APPEND .cpp)
file(GLOB_RECURSE small_sources ${patterns})
list(FILTER small_sources EXCLUDE REGEX "/core/block_copy\\.cpp$")
# The precompiled header was made for speed.
set_source_files_properties(${small_sources} TARGET_DIRECTORY ${layer_targets} PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-Os> SKIP_PRECOMPILE_HEADERS ON)

# Only a function that may throw needs an unwind table. Phones' crash reports use the others too.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  foreach(target IN LISTS layer_targets)
    target_compile_options(${target} PRIVATE
      "$<$<CONFIG:Release>:-fno-asynchronous-unwind-tables;-fno-unwind-tables;-fomit-frame-pointer>")
  endforeach()
endif()

if(NOT LITEVM_SELECTED_OPS)
  return()
endif()

# Every arm64 CPU has NEON, so the portable kernels would never be chosen.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(arm64|aarch64)")
  file(GLOB kernel_sources ${PROJECT_SOURCE_DIR}/ops/kernels/*.cpp)
  set_property(SOURCE ${kernel_sources} TARGET_DIRECTORY litevm_ops APPEND PROPERTY
    COMPILE_DEFINITIONS HWY_COMPILE_ONLY_STATIC)
endif()

# Link-time optimisation drops the cases that no kept operator uses. An archive goes without, because
# only the same compiler could link it.
function(litevm_optimise_at_link_time)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT is_supported LANGUAGES CXX)
  foreach(target IN LISTS layer_targets ITEMS litevm_c_api litevm litevm_static litevm_jni litevm_python)
    if(TARGET ${target})
      set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${is_supported}
        INTERPROCEDURAL_OPTIMIZATION_RELWITHDEBINFO ${is_supported}
        INTERPROCEDURAL_OPTIMIZATION_MINSIZEREL ${is_supported})
    endif()
  endforeach()
  # Between partitions, GCC cannot share constants or see which registers a call spares.
  target_link_options(litevm PRIVATE $<$<LINK_LANG_AND_ID:CXX,GNU>:-flto-partition=one>)
endfunction()
if(BUILD_SHARED_LIBS OR (ANDROID AND LITEVM_BUILD_JAVA))
  cmake_language(DEFER CALL litevm_optimise_at_link_time)
endif()
