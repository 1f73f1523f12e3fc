// The native methods of org.pytorch.Jni. ModuleHandle.java decides when a module is freed.

#include <litevm/litevm.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>

#include "parcel.h"

#ifdef __ANDROID__
#include <android/log.h>
#endif

namespace litevm::jni {
namespace {

// A model, and then the .ptd files that hold its weights.
using Files = std::vector<Source>;

Files* files_at(jlong address) {
  return reinterpret_cast<Files*>(address);
}

// What the app has set for every later load. PyTorch's loaders take no options.
void with_settings(const std::function<void(LoadOptions&)>& use) {
  // Never destroyed, since Java's threads may outlast this library's globals.
  static auto* const mutex = new std::mutex();
  static auto* const settings = new LoadOptions();
  const std::lock_guard lock(*mutex);
  use(*settings);
}

LoadOptions load_options(const Files& files) {
  LoadOptions options;
  with_settings([&](const LoadOptions& settings) { options = settings; });
  options.external_data.assign(files.begin() + 1, files.end());
#ifdef __ANDROID__
  // An app's standard output goes nowhere.
  options.log = [](LogKind kind, std::string_view message) {
    __android_log_write(kind == LogKind::Print ? ANDROID_LOG_INFO : ANDROID_LOG_WARN, "litevm",
                        escaping::printable_lines(message).c_str());
  };
#endif
  return options;
}

class JavaModule {
 public:
  explicit JavaModule(const Files& files)
      : module_(Program::load(files.front(), load_options(files)), {.threads = 1}) {
    for (const Source& file : files) file_size_ += file.bytes().size();
  }

  static JavaModule* at(jlong address) { return reinterpret_cast<JavaModule*>(address); }

  size_t file_size() const { return file_size_; }
  const Program& program() const { return module_.program(); }

  Local<jobjectArray> run(JNIEnv* env, const std::string& name, jobjectArray parcel,
                          size_t threads) {
    const MethodSignature& method = find_method(name);
    const std::lock_guard turn(turn_);
    if (threads != threads_) {
      module_.set_threads(threads);
      threads_ = threads;
    }
    ArgumentReader reader(env, parcel);
    std::vector<Value> arguments = reader.read(method);
    Value result;
    try {
      result = module_.run_method(name, std::move(arguments));
    } catch (const Error&) {
      reader.write_back();
      throw;
    }
    reader.write_back();
    return write_result(env, result);
  }

 private:
  const MethodSignature& find_method(const std::string& name) const {
    if (const MethodSignature* method = program().find_method(name)) return *method;
    std::string message = "Undefined method " + name + ". The model has:";
    for (const MethodSignature& method : program().methods()) message += " " + method.name;
    throw std::invalid_argument(escaping::printable(message));
  }

  size_t file_size_ = 0;
  Module module_;
  size_t threads_ = 1;  // As Java last asked for them, so 0 is the default.
  // Longer than the Module's own turn: a result may be an attribute that the next call will change.
  std::mutex turn_;
};

std::vector<std::byte> read_stream(JNIEnv* env, jobject stream, jint expected_size) {
  const auto stream_class = local(env, env->FindClass("java/io/InputStream"));
  jmethodID read = env->GetMethodID(stream_class.get(), "read", "([B)I");
  const auto chunk = local(env, env->NewByteArray(1 << 16));
  std::vector<std::byte> bytes;
  bytes.reserve(std::max<jint>(expected_size, 0));
  while (true) {
    const jint count = env->CallIntMethod(stream, read, chunk.get());
    check(env);
    if (count < 0) return bytes;
    const size_t size = bytes.size();
    bytes.resize(size + count);
    env->GetByteArrayRegion(chunk.get(), 0, count, reinterpret_cast<jbyte*>(bytes.data() + size));
    check(env);
  }
}

// No C++ exception may unwind into the JVM.
template <class Body>
auto guarded(JNIEnv* env, Body body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    throw_in_java(env);
    return decltype(body())();
  }
}

}  // namespace

extern "C" {

JNIEXPORT jlong JNICALL Java_org_pytorch_Jni_newFiles(JNIEnv* env, jclass) {
  return guarded(env, [] { return reinterpret_cast<jlong>(new Files()); });
}

JNIEXPORT void JNICALL Java_org_pytorch_Jni_freeFiles(JNIEnv*, jclass, jlong files) {
  delete files_at(files);
}

JNIEXPORT void JNICALL Java_org_pytorch_Jni_addFile(JNIEnv* env, jclass, jlong files,
                                                    jbyteArray path) {
  guarded(env, [&] {
    // Not left mapped: apps write the file again before each load, while an earlier Module lives.
    const std::string name = to_string(env, path);
    files_at(files)->push_back(Source::memory(Source::file(name).bytes(), name));
  });
}

JNIEXPORT void JNICALL Java_org_pytorch_Jni_addDescriptor(JNIEnv* env, jclass, jlong files,
                                                          jint descriptor, jlong offset,
                                                          jlong length, jbyteArray name) {
  guarded(env, [&] {
    files_at(files)->push_back(
        Source::descriptor(descriptor, offset, length, to_string(env, name)));
  });
}

JNIEXPORT void JNICALL Java_org_pytorch_Jni_addStream(JNIEnv* env, jclass, jlong files,
                                                      jobject stream, jint expected_size,
                                                      jbyteArray name) {
  guarded(env, [&] {
    files_at(files)->push_back(
        Source::memory(read_stream(env, stream, expected_size), to_string(env, name)));
  });
}

JNIEXPORT jlong JNICALL Java_org_pytorch_Jni_load(JNIEnv* env, jclass, jlong files) {
  return guarded(env, [&] { return reinterpret_cast<jlong>(new JavaModule(*files_at(files))); });
}

JNIEXPORT void JNICALL Java_org_pytorch_Jni_loadKernels(JNIEnv* env, jclass, jbyteArray path) {
  guarded(env, [&] {
    const KernelLibrary library(to_string(env, path));
    with_settings([&](LoadOptions& settings) { settings.kernels.push_back(library); });
  });
}

JNIEXPORT void JNICALL Java_org_pytorch_Jni_setLimit(JNIEnv* env, jclass, jbyteArray name,
                                                     jdouble value) {
  guarded(env, [&] {
    with_settings([&](LoadOptions& settings) { settings.limits.set(to_string(env, name), value); });
  });
}

JNIEXPORT void JNICALL Java_org_pytorch_Jni_setCheckCrc(JNIEnv* env, jclass, jboolean check) {
  guarded(env, [&] {
    with_settings([&](LoadOptions& settings) { settings.check_crc = check == JNI_TRUE; });
  });
}

JNIEXPORT void JNICALL Java_org_pytorch_Jni_free(JNIEnv*, jclass, jlong module) {
  delete JavaModule::at(module);
}

JNIEXPORT jlong JNICALL Java_org_pytorch_Jni_fileSize(JNIEnv*, jclass, jlong module) {
  return static_cast<jlong>(JavaModule::at(module)->file_size());
}

JNIEXPORT jbyteArray JNICALL Java_org_pytorch_Jni_extraFile(JNIEnv* env, jclass, jlong module,
                                                            jbyteArray name) {
  return guarded(env, [&] {
    const Program& program = JavaModule::at(module)->program();
    return to_bytes(env, program.extra_file(to_string(env, name)).value_or("")).release();
  });
}

JNIEXPORT jobjectArray JNICALL Java_org_pytorch_Jni_run(JNIEnv* env, jclass, jlong module,
                                                        jbyteArray method, jobjectArray arguments,
                                                        jint threads) {
  return guarded(env, [&] {
    return JavaModule::at(module)->run(env, to_string(env, method), arguments, threads).release();
  });
}

}  // extern "C"

}  // namespace litevm::jni
