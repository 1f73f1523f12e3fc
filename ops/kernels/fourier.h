// The spectra of many real float32 signals of one length, such as the frames of a spectrogram.
//
// Each lane of a vector holds one signal, so the transform needs no shuffles. It is computed in
// double, like every other.
#pragma once

#include <complex>

#include "core/context.h"

namespace litevm::kernels {

struct RealSpectra {
  int64_t count;
  int64_t length;
  int64_t signal_step;
  const double* window;  // Multiplies each signal. Null: none.
  double scale;          // Multiplies each spectrum.
};

struct SignalAndSpectrum {
  const float* signal;
  std::complex<float>* spectrum;  // Dense, with length / 2 + 1 values.
};

// Whether the length is twice a product of 2, 3 and 5, and a vector of signals fits in cache.
bool suits_real_spectra(int64_t length);

void real_spectra(const Context& context, const RealSpectra& job,
                  FunctionRef<SignalAndSpectrum(int64_t index)> line_at);

}  // namespace litevm::kernels
