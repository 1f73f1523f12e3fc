package org.pytorch;

import static org.junit.Assert.assertArrayEquals;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import org.junit.Test;

/** In a JVM of its own, since a kernel library stays loaded. */
public class KernelsTest {
  private static void assertRefused(String cause, Runnable action) {
    String message = assertThrows(RuntimeException.class, action::run).getMessage();
    assertTrue(message, message.contains(cause));
  }

  private static int recurse() { return recurse() + 1; }

  @Test
  public void aModelRunsOnceItsKernelsAreLoaded() {
    String model = System.getProperty("example");
    assertRefused("compiled::exp_add", () -> Module.load(model));
    assertRefused("absent.so", () -> Module.loadKernels("absent.so"));
    assertRefused("NUL", () -> Module.loadKernels(System.getProperty("kernels") + "\0.txt"));

    Module.loadKernels(System.getProperty("kernels"));
    IValue x = IValue.from(Tensor.fromBlob(new float[] {0, 1}, new long[] {1, 2}));
    IValue y = IValue.from(Tensor.fromBlob(new float[] {0, 1}, new long[] {1, 2}));
    float[] result = Module.load(model).forward(x, y).toTensor().getDataAsFloatArray();
    assertArrayEquals(new float[] {1, (float) Math.exp(2)}, result, 1e-5f);

    // A JVM notices a full stack through SIGSEGV, so its handler must be back in place.
    assertThrows(StackOverflowError.class, KernelsTest::recurse);
  }
}
