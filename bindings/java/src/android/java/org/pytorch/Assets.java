package org.pytorch;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;

/** Loads a model from an APK's assets, through neither a temporary file nor the Java heap. */
final class Assets {
  private Assets() {}

  static Module load(AssetManager assets, String model, String... data) {
    return Module.open((files, name) -> add(files, assets, name), model, data);
  }

  private static void add(long files, AssetManager assets, String name) {
    try {
      try (AssetFileDescriptor stored = assets.openFd(name)) {
        Jni.addDescriptor(files, stored.getParcelFileDescriptor().getFd(), stored.getStartOffset(),
            stored.getLength(), Jni.utf8(name));
      } catch (FileNotFoundException compressedOrMissing) {
        try (InputStream stream = assets.open(name)) {
          Jni.addStream(files, stream, stream.available(), Jni.utf8(name));
        }
      }
    } catch (IOException error) {
      throw new IllegalArgumentException("Failed to open asset '" + name + "'", error);
    }
  }
}
