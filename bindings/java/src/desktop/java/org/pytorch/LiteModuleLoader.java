package org.pytorch;

import java.util.Map;

/** Loads models from files. On Android it also loads assets. */
public class LiteModuleLoader {
  /** See {@link Module#load(String)}. */
  public static Module load(String modelPath) { return Module.load(modelPath); }

  /** See {@link Module#load(String, String...)}. */
  public static Module load(String modelPath, String... dataPaths) {
    return Module.load(modelPath, dataPaths);
  }

  /** See {@link Module#load(String, Map, Device)}. */
  public static Module load(String modelPath, Map<String, String> extraFiles, Device device) {
    return Module.load(modelPath, extraFiles, device);
  }
}
