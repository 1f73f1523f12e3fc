package org.pytorch;

import android.content.res.AssetManager;
import java.util.Map;

/** Loads models from files and assets. */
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

  /** Loads an asset. One that is stored uncompressed is read straight from the APK. */
  public static Module loadModuleFromAsset(AssetManager assetManager, String assetName) {
    return Assets.load(assetManager, assetName);
  }

  public static Module loadModuleFromAsset(
      AssetManager assetManager, String assetName, Device device) {
    return Assets.load(assetManager, assetName);
  }

  /** Loads a .pte asset, with the .ptd assets that hold its weights. */
  public static Module loadModuleFromAssets(
      AssetManager assetManager, String assetName, String... dataAssetNames) {
    return Assets.load(assetManager, assetName, dataAssetNames);
  }
}
