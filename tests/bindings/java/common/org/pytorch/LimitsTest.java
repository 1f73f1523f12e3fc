package org.pytorch;

import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import org.junit.Test;

public class LimitsTest {
  @Test
  public void aLimitHoldsForTheModelsThatAreLoadedAfterIt() {
    Module.setLimit("memory", 1e7);
    Module.setCheckCrc(true);
    Module model;
    try {
      model = Module.load(System.getProperty("fixtures") + "/../limits/greedy.ptl");
    } finally {
      Module.setLimit("memory", Double.POSITIVE_INFINITY);
      Module.setCheckCrc(false);
    }
    String message =
        assertThrows(RuntimeException.class, () -> model.runMethod("huge")).getMessage();
    assertTrue(message, message.contains("the memory limit of 10000000"));
    assertThrows(RuntimeException.class, () -> Module.setLimit("speed", 1));
  }
}
