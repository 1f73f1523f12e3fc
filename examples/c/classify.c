// Classifies a digit from C: classify_in_c examples/digits/digits.ptl

#include <litevm/c_api.h>
#include <stdio.h>

enum { kSide = 8, kGuesses = 3 };

static const char kDrawing[] =
    "..####.."
    "..#..#.."
    ".....#.."
    "...##..."
    "....##.."
    "......#."
    "..#..##."
    "..####..";

// Each function returns LITEVM_OK, which is 0, so `||` stops at the first failure.
static bool load(const char* path, litevm_module** module, litevm_error** error) {
  litevm_program* program = NULL;
  const bool failed = litevm_program_load_file(path, NULL, &program, error) ||
                      litevm_module_create(program, NULL, module, error);
  litevm_program_release(program);
  return !failed;
}

static bool classify(litevm_module* module, float* pixels, int32_t digits[kGuesses],
                     float chances[kGuesses], litevm_error** error) {
  enum { kImage, kScores, kCount, kBest, kChances, kDigits, kValues };
  litevm_value* values[kValues] = {NULL};
  const int64_t shape[] = {1, 1, kSide, kSide};
  const bool failed =
      litevm_tensor_from_memory(pixels, sizeof(float) * kSide * kSide, LITEVM_DTYPE_FLOAT32, shape,
                                NULL, 4, NULL, NULL, &values[kImage], error) ||
      litevm_module_forward(module, &values[kImage], 1, &values[kScores], error) ||
      // torch.topk(scores, count)
      litevm_value_from_int(kGuesses, &values[kCount], error) ||
      litevm_operator_call("aten::topk", &values[kScores], 2, NULL, NULL, &values[kBest], error) ||
      litevm_value_item(values[kBest], 0, &values[kChances], error) ||
      litevm_value_item(values[kBest], 1, &values[kDigits], error) ||
      litevm_tensor_copy_to(values[kChances], LITEVM_DTYPE_FLOAT32, chances,
                            kGuesses * sizeof(float), error) ||
      litevm_tensor_copy_to(values[kDigits], LITEVM_DTYPE_INT32, digits, kGuesses * sizeof(int32_t),
                            error);
  for (int i = 0; i < kValues; ++i) litevm_value_release(values[i]);
  return !failed;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: classify_in_c digits.ptl\n", stderr);
    return 2;
  }
  float pixels[kSide * kSide];
  for (int i = 0; i < kSide * kSide; ++i) pixels[i] = kDrawing[i] == '#' ? 1.0F : 0.0F;

  litevm_module* module = NULL;
  litevm_error* error = NULL;
  int32_t digits[kGuesses];
  float chances[kGuesses];
  const bool succeeded =
      load(argv[1], &module, &error) && classify(module, pixels, digits, chances, &error);
  if (succeeded) {
    for (int i = 0; i < kGuesses; ++i) printf("digit %d: %.2g\n", (int)digits[i], chances[i]);
  } else {
    fprintf(stderr, "%s\n", litevm_error_message(error));
  }
  litevm_error_release(error);
  litevm_module_release(module);
  return succeeded ? 0 : 1;
}
