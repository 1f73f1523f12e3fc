// The header as strict C99: a whole use of it, and the numbers that bindings have copied.

#include <litevm/c_api.h>

#define PIN(name, number) typedef char pin_##name[LITEVM_##name == (number) ? 1 : -1]

PIN(OK, 0);
PIN(ERROR_LOAD, 1);
PIN(ERROR_ARGUMENT, 2);
PIN(ERROR_OPERATOR, 3);
PIN(ERROR_INDEX, 4);
PIN(ERROR_VALUE, 5);
PIN(ERROR_SCRIPT, 6);
PIN(ERROR_LIMIT, 7);
PIN(ERROR_CANCELLED, 8);
PIN(ERROR_CLOSED, 9);
PIN(ERROR_OTHER, 10);

PIN(DETAIL_PROBLEM, 0);
PIN(DETAIL_METHOD, 1);
PIN(DETAIL_OPERATOR, 2);
PIN(DETAIL_RAISED_CLASS, 3);
PIN(DETAIL_MODULE_PATH, 4);
PIN(DETAIL_HIERARCHY, 5);
PIN(DETAIL_TRACEBACK, 6);

PIN(KIND_INVALID, -1);
PIN(KIND_NONE, 0);
PIN(KIND_BOOL, 1);
PIN(KIND_INT, 2);
PIN(KIND_FLOAT, 3);
PIN(KIND_TENSOR, 4);
PIN(KIND_COMPLEX, 5);
PIN(KIND_STR, 6);
PIN(KIND_DEVICE, 7);
PIN(KIND_LIST, 8);
PIN(KIND_TUPLE, 9);
PIN(KIND_DICT, 10);
PIN(KIND_OBJECT, 11);

PIN(DTYPE_UINT8, 0);
PIN(DTYPE_INT8, 1);
PIN(DTYPE_INT16, 2);
PIN(DTYPE_INT32, 3);
PIN(DTYPE_INT64, 4);
PIN(DTYPE_FLOAT16, 5);
PIN(DTYPE_FLOAT32, 6);
PIN(DTYPE_FLOAT64, 7);
PIN(DTYPE_COMPLEX64, 9);
PIN(DTYPE_COMPLEX128, 10);
PIN(DTYPE_BOOL, 11);
PIN(DTYPE_QINT8, 12);
PIN(DTYPE_QUINT8, 13);
PIN(DTYPE_QINT32, 14);
PIN(DTYPE_BFLOAT16, 15);
PIN(DTYPE_QUINT4X2, 16);

PIN(LOG_PRINT, 0);
PIN(LOG_WARNING, 1);

PIN(REFUSAL_NONE, 0);
PIN(REFUSAL_NOT_BUILT_IN, 1);
PIN(REFUSAL_UNSUPPORTED_DEVICE, 2);
PIN(REFUSAL_UNSUPPORTED_ARCHITECTURE, 3);
PIN(REFUSAL_CANNOT_RUN_MODEL, 4);

PIN(CHOICE_REASON, 0);
PIN(CHOICE_BACKEND, 1);
PIN(CHOICE_SIMD, 2);
PIN(CHOICE_FILE, 3);

// Replaces two numbers by what the model's forward() makes of them.
bool forward_from_c(const char* path, float numbers[2], litevm_error** error) {
  const int64_t shape[] = {2};
  litevm_program* program = NULL;
  litevm_module* module = NULL;
  litevm_value* input = NULL;
  litevm_value* output = NULL;
  const bool failed =
      litevm_program_load_file(path, NULL, &program, error) ||
      litevm_module_create(program, NULL, &module, error) ||
      litevm_tensor_from_memory(numbers, 2 * sizeof(float), LITEVM_DTYPE_FLOAT32, shape, NULL, 1,
                                NULL, NULL, &input, error) ||
      litevm_module_forward(module, &input, 1, &output, error) ||
      litevm_tensor_copy_to(output, LITEVM_DTYPE_FLOAT32, numbers, 2 * sizeof(float), error);
  litevm_program_release(program);
  litevm_module_release(module);
  litevm_value_release(input);
  litevm_value_release(output);
  return !failed;
}
