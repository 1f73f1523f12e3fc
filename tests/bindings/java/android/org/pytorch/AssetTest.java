package org.pytorch;

import static org.junit.Assert.assertEquals;
import static org.pytorch.Probe.assertFails;
import static org.pytorch.Probe.assertFloats;
import static org.pytorch.Probe.floats;

import android.content.res.AssetManager;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** Loading from an APK's assets. */
public class AssetTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private final AssetManager assets = new AssetManager();

  private static byte[] model() throws IOException {
    return Files.readAllBytes(Paths.get(Probe.PATH));
  }

  private void assertEveryLoaderRuns(String name) {
    Module[] models = {LiteModuleLoader.loadModuleFromAsset(assets, name),
        LiteModuleLoader.loadModuleFromAsset(assets, name, Device.CPU),
        PyTorchAndroid.loadModuleFromAsset(assets, name),
        PyTorchAndroid.loadModuleFromAsset(assets, name, Device.CPU),
        LitePyTorchAndroid.loadModuleFromAsset(assets, name),
        LitePyTorchAndroid.loadModuleFromAsset(assets, name, Device.CPU)};
    assertEquals(0, assets.openCount());
    for (Module model : models) {
      assertFloats(model.forward(floats(1, 2)), 2, 4);
      model.destroy();
    }
  }

  @Test
  public void aStoredAssetIsReadThroughItsDescriptor() throws IOException {
    byte[] model = model();
    for (int offset : new int[] {0, 4, 16384, 20008}) {
      byte[] apk = new byte[offset + model.length + 100_000];
      System.arraycopy(model, 0, apk, offset, model.length);
      assets.addStored(
          "stored.ptl", Files.write(folder.newFile().toPath(), apk).toFile(), offset, model.length);
      assertEveryLoaderRuns("stored.ptl");
    }
  }

  @Test
  public void aCompressedAssetIsReadAsAStream() throws IOException {
    assets.addCompressed("compressed.ptl", model(), -1);
    assertEveryLoaderRuns("compressed.ptl");
  }

  @Test
  public void aProgramAndItsDataMayEachBeStoredOrCompressed() throws IOException {
    for (String extension : new String[] {".pte", ".ptd"}) {
      File file = new File(Net.path("net_external" + extension));
      assets.addStored("stored" + extension, file, 0, file.length());
      assets.addCompressed("compressed" + extension, Net.bytes(file.getName()), -1);
    }
    Net.assertAgreesWithPyTorch(
        LiteModuleLoader.loadModuleFromAssets(assets, "stored.pte", "compressed.ptd"));
    Net.assertAgreesWithPyTorch(
        LiteModuleLoader.loadModuleFromAssets(assets, "compressed.pte", "stored.ptd"));
    assertFails(IllegalArgumentException.class,
        ()
            -> LiteModuleLoader.loadModuleFromAssets(assets, "stored.pte", "absent.ptd"),
        "absent.ptd");
    assertEquals(0, assets.openCount());
  }

  @Test
  public void failuresNameTheAssetAndLeaveNothingOpen() throws IOException {
    assertFails(
        IllegalArgumentException.class, () -> Assets.load(assets, "absent.ptl"), "absent.ptl");
    assets.addCompressed("torn.ptl", model(), 2000);
    assertFails(IllegalArgumentException.class, () -> Assets.load(assets, "torn.ptl"), "torn.ptl");
    assets.addCompressed("empty.ptl", new byte[0], -1);
    assertFails(RuntimeException.class, () -> Assets.load(assets, "empty.ptl"), "empty.ptl");
    assets.addStored("cut.ptl", new File(Probe.PATH), 0, 1000);
    assertFails(RuntimeException.class, () -> Assets.load(assets, "cut.ptl"), "cut.ptl");
    assertEquals(0, assets.openCount());
  }
}
