package org.pytorch;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;

/**
 * The entry points of liblitevm_jni.
 *
 * <p>Text crosses as UTF-8 bytes, because JNI's own encoding spells NUL and emoji differently. The
 * native code names no class of ours but this one, so a shrinker may rename the rest.
 */
final class Jni {
  static { System.loadLibrary("litevm_jni"); }

  private Jni() {}

  /** The address of an empty list of files, which must be given to freeFiles() once. */
  static native long newFiles();
  static native void addFile(long files, byte[] path);
  static native void addDescriptor(
      long files, int descriptor, long offset, long length, byte[] name);
  static native void addStream(long files, InputStream stream, int expectedSize, byte[] name)
      throws IOException;
  static native void freeFiles(long files);

  /**
   * The address of a native module, which must be given to free() once. The first file is the
   * model, and the rest hold its weights.
   */
  static native long load(long files);

  static native void loadKernels(byte[] path);
  static native void setLimit(byte[] name, double value);
  static native void setCheckCrc(boolean check);

  static native void free(long module);

  static native long fileSize(long module);

  static native byte[] extraFile(long module, byte[] name);

  /** Takes and returns a parcel: see jni/parcel.h. */
  static native Object[] run(long module, byte[] method, Object[] arguments, int threads);

  static byte[] utf8(String text) { return text.getBytes(StandardCharsets.UTF_8); }

  static String text(byte[] utf8) { return new String(utf8, StandardCharsets.UTF_8); }
}
