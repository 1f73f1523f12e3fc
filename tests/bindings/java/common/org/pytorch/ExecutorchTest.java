package org.pytorch;

import static org.junit.Assert.assertEquals;
import static org.pytorch.Net.assertAgreesWithPyTorch;
import static org.pytorch.Net.path;
import static org.pytorch.Probe.assertFails;
import static org.pytorch.Probe.assertFloats;
import static org.pytorch.Probe.floats;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;

/** ExecuTorch's .pte and .ptd files. */
public class ExecutorchTest {
  private static final String MODEL = path("net_external.pte");
  private static final String DATA = path("net_external.ptd");

  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  @Test
  public void everyLoaderTakesAProgram() throws IOException {
    assertAgreesWithPyTorch(Module.load(path("net.pte")));
    assertAgreesWithPyTorch(LiteModuleLoader.load(path("net_xnnpack.pte")));
    assertAgreesWithPyTorch(LiteModuleLoader.load(path("net.pte"), null, Device.CPU));
  }

  @Test
  public void weightsComeFromAnyOfTheDataFiles() throws IOException {
    assertAgreesWithPyTorch(Module.load(MODEL, DATA));
    assertAgreesWithPyTorch(LiteModuleLoader.load(MODEL, path("net_xnnpack_external.ptd"), DATA));
  }

  @Test
  public void aDataFileMayBeRewrittenWhileItsModelIsInUse() throws IOException {
    Path file = Files.write(folder.newFile().toPath(), Net.bytes("net_external.ptd"));
    Module model = Module.load(MODEL, file.toString());
    Files.write(file, new byte[0]);
    assertAgreesWithPyTorch(model);
  }

  @Test
  public void wrongDataIsRefusedByName() {
    assertFails(RuntimeException.class, () -> Module.load(MODEL), ".ptd", "conv.bias");
    assertFails(RuntimeException.class, () -> Module.load(MODEL, "absent.ptd"), "absent.ptd");
    assertFails(RuntimeException.class, () -> Module.load(MODEL, MODEL), "not a .ptd");
    assertFails(RuntimeException.class, () -> Module.load(Probe.PATH, DATA), "takes no .ptd");
    assertFails(IllegalArgumentException.class, () -> Module.load(MODEL, "a\0b"), "NUL");
    assertFails(NullPointerException.class, () -> Module.load(MODEL, DATA, (String) null));
  }

  @Test
  public void severalOutputsAreATuple() {
    IValue[] outputs =
        Module.load(path("scalars.pte"))
            .forward(floats(1, 2), IValue.from(3), IValue.from(0.5), IValue.from(true))
            .toTuple();
    assertFloats(outputs[0], 4, 5);
    assertFloats(outputs[1], -0.5f, -1);
    assertEquals(3, outputs[2].toLong());
    assertEquals("hello", Module.load(path("add.pte")).runMethod("get_string").toStr());
  }

  @Test
  public void buffersLastFromCallToCall() {
    Module model = Module.load(path("counter.pte"));
    assertFloats(model.forward(floats(1, 2)), 22, 44);
    assertFloats(model.forward(floats(1, 2)), 24, 48);
  }

  @Test
  public void errorsNameTheBoundOrTheSourceLine() {
    IValue rows = IValue.from(Tensor.fromBlob(new float[27], new long[] {9, 3}));
    assertFails(RuntimeException.class,
        () -> Module.load(path("dynamic.pte")).forward(rows), "input 0", "[9, 3]", "[8, 3]");
    IValue index = IValue.from(Tensor.fromBlob(new long[] {0, 3}, new long[] {2}));
    assertFails(RuntimeException.class,
        () -> Module.load(path("lookup.pte")).forward(index), "lookup.py\", line 13");
  }
}
