# The JUnit suites, on the desktop jar, and on the Android sources over stand-ins for the framework.

find_package(Java REQUIRED COMPONENTS Development)
find_file(LITEVM_JUNIT_JAR junit4.jar PATHS /usr/share/java NO_CMAKE_FIND_ROOT_PATH)
if(NOT LITEVM_JUNIT_JAR OR CMAKE_CROSSCOMPILING)
  message(STATUS "The Java tests are left out: they need junit4.jar and a native build")
  return()
endif()

set(library ${PROJECT_SOURCE_DIR}/bindings/java/src)
set(out ${CMAKE_CURRENT_BINARY_DIR})
litevm_add_jar(litevm_android_doubles ${out}/android-doubles.jar FOLDERS android_doubles)
litevm_add_jar(litevm_android_jar ${out}/litevm-android.jar
  FOLDERS ${library}/main ${library}/android CLASS_PATH ${out}/android-doubles.jar)
# JUnit's manifest may name jars that are not installed.
litevm_add_jar(test_java ${out}/tests.jar FOLDERS common android FLAGS -Xlint:-path
  CLASS_PATH ${out}/litevm-android.jar ${out}/android-doubles.jar ${LITEVM_JUNIT_JAR})
add_dependencies(litevm_android_jar litevm_android_doubles)
add_dependencies(test_java litevm_android_jar litevm_jar litevm_jni)

function(litevm_add_junit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "JARS;FLAGS;CLASSES")
  string(JOIN : class_path ${arg_JARS} ${out}/tests.jar ${LITEVM_JUNIT_JAR})
  list(TRANSFORM arg_CLASSES PREPEND org.pytorch.)
  if(Java_VERSION_MAJOR GREATER_EQUAL 22)
    list(APPEND arg_FLAGS --enable-native-access=ALL-UNNAMED)
  endif()
  # The simplest collector and compiler start no threads later on, and take little memory.
  add_test(NAME ${name} COMMAND ${Java_JAVA_EXECUTABLE} -Xcheck:jni -XX:+UseSerialGC
    -XX:TieredStopAtLevel=1 -XX:-UseDynamicNumberOfCompilerThreads ${arg_FLAGS}
    -Djava.library.path=$<TARGET_FILE_DIR:litevm_jni> -Dfixtures=${PROJECT_SOURCE_DIR}/tests/fixtures/java
    -cp ${class_path} org.junit.runner.JUnitCore ${arg_CLASSES})
  # -Xcheck:jni only warns of some misuse.
  set_tests_properties(${name} PROPERTIES LABELS java FAIL_REGULAR_EXPRESSION "WARNING|Warning")
endfunction()

set(desktop ${PROJECT_BINARY_DIR}/lib/litevm.jar)
litevm_add_junit_test(java JARS ${desktop}
  CLASSES ExecutorchTest IValueTest LimitsTest ModuleTest TensorTest ThreadTest)
if(TARGET test_kernels)
  add_dependencies(test_java test_kernels)
  litevm_add_junit_test(java_kernels JARS ${desktop} CLASSES KernelsTest
    # Or the JVM may warn, if it looks just while libtvm_ffi has its handler in place.
    FLAGS -XX:+AllowUserSignalHandlers -Dkernels=$<TARGET_FILE:test_kernels> -Dexample=${PROJECT_SOURCE_DIR}/examples/kernels/exp_add.ptl)
endif()
litevm_add_junit_test(java_memory JARS ${desktop} CLASSES MemoryTest
  FLAGS -Xms256m -Xmx256m -XX:+AlwaysPreTouch)
litevm_add_junit_test(java_android JARS ${out}/litevm-android.jar ${out}/android-doubles.jar
  CLASSES AssetTest ModuleTest torchvision.TensorImageUtilsTest
  FLAGS --add-opens java.base/java.io=ALL-UNNAMED)
