package org.pytorch;

import static org.junit.Assert.assertArrayEquals;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Paths;

/** The files of tests/fixtures/pte, and the check of the network among them. */
final class Net {
  private Net() {}

  static String path(String name) {
    return Paths.get(System.getProperty("fixtures"), "..", "pte", name).toString();
  }

  static byte[] bytes(String name) throws IOException {
    return Files.readAllBytes(Paths.get(path(name)));
  }

  static void assertAgreesWithPyTorch(Module model) throws IOException {
    Tensor input = Tensor.fromBlob(npy("net_input.npy", 48), new long[] {1, 3, 4, 4});
    float[] output = model.forward(IValue.from(input)).toTensor().getDataAsFloatArray();
    assertArrayEquals(npy("net_output.npy", 3), output, 1e-5f);
  }

  /** The elements of a .npy file, which are at its end. */
  private static float[] npy(String name, int count) throws IOException {
    byte[] file = bytes(name);
    float[] values = new float[count];
    ByteBuffer elements = ByteBuffer.wrap(file, file.length - 4 * count, 4 * count);
    elements.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().get(values);
    return values;
  }
}
