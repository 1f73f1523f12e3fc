package org.pytorch;

import java.util.ArrayList;
import java.util.Map;

/**
 * A loaded model.
 *
 * <p>Any thread may use it, and overlapping calls take turns. A failure to load or to run is a
 * {@link RuntimeException} whose message is litevm's full report.
 */
public class Module {
  private static volatile int threads; // 0 is litevm's default.

  private final ModuleHandle handle;

  /** Adds the file of this name to a native list. */
  interface Opener {
    void add(long files, String name);
  }

  private Module(long address) { handle = ModuleHandle.adopt(this, address); }

  static Module open(Opener opener, String model, String... data) {
    long files = Jni.newFiles();
    try {
      opener.add(files, model);
      for (String name : data) {
        opener.add(files, name);
      }
      return new Module(Jni.load(files));
    } finally {
      Jni.freeFiles(files);
    }
  }

  /** Reads a .ptl or a .pte into memory, so it may then be rewritten or deleted. */
  public static Module load(String modelPath) { return load(modelPath, null, Device.CPU); }

  /** Reads a .pte into memory, with the .ptd files that hold its weights. */
  public static Module load(String modelPath, String... dataPaths) {
    return open(Module::addFile, modelPath, dataPaths);
  }

  /**
   * Loads a model, and its extra files.
   *
   * @param extraFiles null, or a map in which each key is given the text of the extra file of that
   *     name, or "" if there is none
   */
  public static Module load(String modelPath, Map<String, String> extraFiles, Device device) {
    Module module = open(Module::addFile, modelPath);
    if (extraFiles != null) {
      module.readExtraFiles(extraFiles);
    }
    return module;
  }

  /**
   * Lets every model that is loaded later run its custom operators on a TVM FFI library. This runs
   * the library's code.
   */
  public static void loadKernels(String libraryPath) { Jni.loadKernels(nativePath(libraryPath)); }

  /**
   * Sets a limit for every model that is loaded later.
   *
   * @param name "time" in seconds, "memory" or "decompressed" in bytes, "call_depth", "nesting",
   *     "instructions" or "registers"
   */
  public static void setLimit(String name, double value) { Jni.setLimit(Jni.utf8(name), value); }

  /** Whether later loads read every record of a zip, to notice changed weights. */
  public static void setCheckCrc(boolean check) { Jni.setCheckCrc(check); }

  public IValue forward(IValue... inputs) { return runMethod("forward", inputs); }

  /**
   * Runs a method. The result is a copy, which later calls and {@link #destroy()} do not affect.
   *
   * @throws IllegalArgumentException if there is no such method, or Java has no type for its result
   */
  public IValue runMethod(String methodName, IValue... inputs) {
    Object[] arguments = ParcelWriter.write(inputs);
    Object[] result;
    long address = handle.acquire();
    try {
      result = Jni.run(address, Jni.utf8(methodName), arguments, threads);
    } finally {
      handle.release();
    }
    return ParcelReader.read(result);
  }

  /**
   * Frees the model sooner than the garbage collector would. This does not wait for calls that have
   * begun, and they finish normally. Later ones throw {@link NullPointerException}, as PyTorch's
   * do.
   */
  public void destroy() { handle.close(); }

  static void setNumThreads(int count) {
    if (count < 1) {
      throw new IllegalArgumentException("The number of threads must be at least 1, got " + count);
    }
    threads = count;
  }

  private static void addFile(long files, String path) { Jni.addFile(files, nativePath(path)); }

  // The system would stop at a NUL, and open another file than the one that was named.
  private static byte[] nativePath(String path) {
    if (path.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("A path cannot contain NUL");
    }
    return Jni.utf8(path);
  }

  private void readExtraFiles(Map<String, String> files) {
    long address = handle.acquire();
    try {
      for (String name : new ArrayList<>(files.keySet())) {
        files.put(name, Jni.text(Jni.extraFile(address, Jni.utf8(name))));
      }
    } finally {
      handle.release();
    }
  }
}
