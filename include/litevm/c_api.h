// litevm for C99, and for any language that can call C.
//
// Errors     A function that can fail returns a status and takes `error` last. Unless that is NULL
//            it receives an error to release, or NULL on success. After a failure, each handle that
//            the function would have made is NULL. Any other NULL argument is
//            LITEVM_ERROR_ARGUMENT, unless it is called optional or is an array of no items.
// Ownership  Each handle that you receive is yours, to release once, on any thread and in any
//            order: whatever needs another object keeps it alive. Releasing NULL does nothing.
//            Functions never take over a handle that you pass, and copy the arrays and text that
//            they keep.
// Threads    Any number of threads may use a handle at once, unless one of them releases it or
//            calls a function that is said to change it.
// Text       UTF-8, and ended by a NUL.
//
// Releases only add functions and constants. Treat a status that you do not know as a failure, and
// expect kinds, dtypes and log kinds that you do not know.
#ifndef LITEVM_C_API_H
#define LITEVM_C_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define LITEVM_C_API __attribute__((visibility("default")))
#else
#define LITEVM_C_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct litevm_cancellation litevm_cancellation;
typedef struct litevm_choice litevm_choice;
typedef struct litevm_error litevm_error;
typedef struct litevm_module litevm_module;
typedef struct litevm_delegate_data litevm_delegate_data;
typedef struct litevm_options litevm_options;
typedef struct litevm_program litevm_program;
typedef struct litevm_signature litevm_signature;
typedef struct litevm_value litevm_value;

// Optional wherever it is taken. It is called exactly once, on whichever thread lets go of the last
// thing that needs `user_data`: at once, if the function that was given it fails.
typedef void (*litevm_deleter)(void* user_data);

// Such as "0.1.0". Never freed.
LITEVM_C_API const char* litevm_version(void);

// ---- Errors

typedef int32_t litevm_status;
#define LITEVM_OK 0
#define LITEVM_ERROR_LOAD 1       // The file is missing or damaged, or needs what this build lacks.
#define LITEVM_ERROR_ARGUMENT 2   // An argument does not fit the function or the method.
#define LITEVM_ERROR_OPERATOR 3   // An operator refused its inputs.
#define LITEVM_ERROR_INDEX 4      // An index or dimension was out of range.
#define LITEVM_ERROR_VALUE 5      // An operator failed where PyTorch raises ValueError.
#define LITEVM_ERROR_SCRIPT 6     // The model ran a `raise` or a failing `assert`.
#define LITEVM_ERROR_LIMIT 7      // Memory, time or depth ran out.
#define LITEVM_ERROR_CANCELLED 8  // A cancellation stopped the call.
#define LITEVM_ERROR_CLOSED 9     // The module has been closed.
#define LITEVM_ERROR_OTHER 10     // None of these, such as a strange exception from a callback.

typedef int32_t litevm_detail;
#define LITEVM_DETAIL_PROBLEM 0       // The message without the operator's name or the site.
#define LITEVM_DETAIL_METHOD 1        // "forward"
#define LITEVM_DETAIL_OPERATOR 2      // "aten::conv2d"
#define LITEVM_DETAIL_RAISED_CLASS 3  // "builtins.ValueError", for LITEVM_ERROR_SCRIPT
#define LITEVM_DETAIL_MODULE_PATH 4   // "features.0"
// These two, and the frames, need a model exported with `_save_mobile_debug_info=True`.
#define LITEVM_DETAIL_HIERARCHY 5  // "top(Net)::<unknown>.stem(Stem)::forward.aten::conv2d"
#define LITEVM_DETAIL_TRACEBACK 6  // PyTorch's report.

// These take NULL as no error. Their text lives as long as the error, is never NULL, and is empty
// where nothing is known. Control characters and invalid UTF-8 in it are escaped, as in \x1b.
LITEVM_C_API litevm_status litevm_error_status(const litevm_error* error);
// All that there is to show: the operator, the problem and the traceback.
LITEVM_C_API const char* litevm_error_message(const litevm_error* error);
LITEVM_C_API const char* litevm_error_detail(const litevm_error* error, litevm_detail detail);
LITEVM_C_API size_t litevm_error_frame_count(const litevm_error* error);
// A level of the traceback, outermost first. False if there is none. Each output is optional.
LITEVM_C_API bool litevm_error_frame(const litevm_error* error, size_t index, const char** file,
                                     int64_t* line, const char** function, const char** code);
LITEVM_C_API void litevm_error_release(litevm_error* error);

// Makes an error and returns its status: `return litevm_fail(...)` fails a callback.
LITEVM_C_API litevm_status litevm_fail(litevm_status status, const char* message,
                                       litevm_error** error);

// ---- Values
//
// Tensors, lists and dicts are shared, as in Python: several handles, and a model, may name one. A
// call changes any argument that its model writes to.

typedef int32_t litevm_kind;
#define LITEVM_KIND_INVALID (-1)  // The kind of NULL.
#define LITEVM_KIND_NONE 0
#define LITEVM_KIND_BOOL 1
#define LITEVM_KIND_INT 2
#define LITEVM_KIND_FLOAT 3
#define LITEVM_KIND_TENSOR 4
#define LITEVM_KIND_COMPLEX 5
#define LITEVM_KIND_STR 6
#define LITEVM_KIND_DEVICE 7
#define LITEVM_KIND_LIST 8
#define LITEVM_KIND_TUPLE 9
#define LITEVM_KIND_DICT 10
#define LITEVM_KIND_OBJECT 11  // An instance of a model's class, of which only the type shows.

LITEVM_C_API litevm_status litevm_value_none(litevm_value** value, litevm_error** error);
LITEVM_C_API litevm_status litevm_value_from_bool(bool flag, litevm_value** value,
                                                  litevm_error** error);
LITEVM_C_API litevm_status litevm_value_from_int(int64_t number, litevm_value** value,
                                                 litevm_error** error);
LITEVM_C_API litevm_status litevm_value_from_float(double number, litevm_value** value,
                                                   litevm_error** error);
LITEVM_C_API litevm_status litevm_value_from_complex(double real, double imaginary,
                                                     litevm_value** value, litevm_error** error);
// Any `length` bytes, NULs included. They need no NUL after them.
LITEVM_C_API litevm_status litevm_value_from_str(const char* text, size_t length,
                                                 litevm_value** value, litevm_error** error);
// Such as "cpu".
LITEVM_C_API litevm_status litevm_value_from_device(const char* name, litevm_value** value,
                                                    litevm_error** error);
// Another handle to the same value.
LITEVM_C_API litevm_status litevm_value_share(const litevm_value* value, litevm_value** shared,
                                              litevm_error** error);
LITEVM_C_API void litevm_value_release(litevm_value* value);

LITEVM_C_API litevm_kind litevm_value_kind(const litevm_value* value);
// Each makes a str: an annotation such as "List[int]", and a short form for logs.
LITEVM_C_API litevm_status litevm_value_type(const litevm_value* value, litevm_value** text,
                                             litevm_error** error);
LITEVM_C_API litevm_status litevm_value_repr(const litevm_value* value, litevm_value** text,
                                             litevm_error** error);

// Nothing is converted: another kind is LITEVM_ERROR_ARGUMENT. Text lives as long as the handle.
LITEVM_C_API litevm_status litevm_value_get_bool(const litevm_value* value, bool* flag,
                                                 litevm_error** error);
LITEVM_C_API litevm_status litevm_value_get_int(const litevm_value* value, int64_t* number,
                                                litevm_error** error);
LITEVM_C_API litevm_status litevm_value_get_float(const litevm_value* value, double* number,
                                                  litevm_error** error);
LITEVM_C_API litevm_status litevm_value_get_complex(const litevm_value* value, double* real,
                                                    double* imaginary, litevm_error** error);
// `length` is optional, and does not count the NUL that follows the bytes.
LITEVM_C_API litevm_status litevm_value_get_str(const litevm_value* value, const char** text,
                                                size_t* length, litevm_error** error);
LITEVM_C_API litevm_status litevm_value_get_device(const litevm_value* value, const char** name,
                                                   litevm_error** error);

// ---- Lists, tuples and dicts
//
// Types are annotations, such as "int" or "List[Optional[Tensor]]", against which items are
// checked. They are optional, and NULL means "Any". A method or operator is given the container
// itself if its type is the parameter's, and otherwise a copy that has that type. So an empty list
// needs no type, but a list that the model should change for you does.

LITEVM_C_API litevm_status litevm_list_create(const char* item_type, litevm_value* const* items,
                                              size_t count, litevm_value** list,
                                              litevm_error** error);
// A List[int], such as a shape.
LITEVM_C_API litevm_status litevm_list_from_ints(const int64_t* numbers, size_t count,
                                                 litevm_value** list, litevm_error** error);
// Changes the list. A container that comes to hold itself is never freed.
LITEVM_C_API litevm_status litevm_list_append(litevm_value* list, const litevm_value* item,
                                              litevm_error** error);

// A plain tuple also serves for a parameter that is a NamedTuple.
LITEVM_C_API litevm_status litevm_tuple_create(litevm_value* const* items, size_t count,
                                               litevm_value** tuple, litevm_error** error);
LITEVM_C_API litevm_status litevm_tuple_create_named(const char* type_name,
                                                     const char* const* field_names,
                                                     litevm_value* const* items, size_t count,
                                                     litevm_value** tuple, litevm_error** error);
// Makes a list of str, which is empty for a plain tuple.
LITEVM_C_API litevm_status litevm_tuple_field_names(const litevm_value* tuple, litevm_value** names,
                                                    litevm_error** error);

// Keys are numbers, strings, devices, or tensors by identity, and stay in the order of insertion.
LITEVM_C_API litevm_status litevm_dict_create(const char* key_type, const char* item_type,
                                              litevm_value** dict, litevm_error** error);
// Changes the dict.
LITEVM_C_API litevm_status litevm_dict_set(litevm_value* dict, const litevm_value* key,
                                           const litevm_value* item, litevm_error** error);
// An absent key is no error: `item` receives NULL.
LITEVM_C_API litevm_status litevm_dict_get(const litevm_value* dict, const litevm_value* key,
                                           litevm_value** item, litevm_error** error);
// Each makes a list, in the dict's order.
LITEVM_C_API litevm_status litevm_dict_keys(const litevm_value* dict, litevm_value** keys,
                                            litevm_error** error);
LITEVM_C_API litevm_status litevm_dict_values(const litevm_value* dict, litevm_value** items,
                                              litevm_error** error);

// Of a list, tuple or dict.
LITEVM_C_API litevm_status litevm_value_length(const litevm_value* container, size_t* length,
                                               litevm_error** error);
// Of a list or tuple.
LITEVM_C_API litevm_status litevm_value_item(const litevm_value* sequence, size_t index,
                                             litevm_value** item, litevm_error** error);

// ---- Tensors

// PyTorch's numbers, which are also what an operator takes as a `dtype` argument.
typedef int32_t litevm_dtype;
#define LITEVM_DTYPE_UINT8 0
#define LITEVM_DTYPE_INT8 1
#define LITEVM_DTYPE_INT16 2
#define LITEVM_DTYPE_INT32 3
#define LITEVM_DTYPE_INT64 4
#define LITEVM_DTYPE_FLOAT16 5
#define LITEVM_DTYPE_FLOAT32 6
#define LITEVM_DTYPE_FLOAT64 7
#define LITEVM_DTYPE_COMPLEX64 9
#define LITEVM_DTYPE_COMPLEX128 10
#define LITEVM_DTYPE_BOOL 11  // One byte, which must be 0 or 1.
#define LITEVM_DTYPE_QINT8 12
#define LITEVM_DTYPE_QUINT8 13
#define LITEVM_DTYPE_QINT32 14
#define LITEVM_DTYPE_BFLOAT16 15
#define LITEVM_DTYPE_QUINT4X2 16  // Two elements to a byte, the first in its low half.

// Such as "float32", and never freed. NULL if there is no such dtype.
LITEVM_C_API const char* litevm_dtype_name(litevm_dtype dtype);
// Bytes in an element, rounded up. 0 if there is no such dtype.
LITEVM_C_API size_t litevm_dtype_size(litevm_dtype dtype);

// These three take any dtype that is not quantized.
LITEVM_C_API litevm_status litevm_tensor_zeros(litevm_dtype dtype, const int64_t* shape,
                                               size_t rank, litevm_value** tensor,
                                               litevm_error** error);
// Copies elements that are in row-major order. `size` must be exactly their bytes.
LITEVM_C_API litevm_status litevm_tensor_from_copy(const void* data, size_t size,
                                                   litevm_dtype dtype, const int64_t* shape,
                                                   size_t rank, litevm_value** tensor,
                                                   litevm_error** error);
// Copies nothing. `data` must be aligned for its elements, and writable if the model writes to it.
// Every element must lie within its `size` bytes, which may be more than are needed. `strides` is
// optional, counts elements and may not be negative. The memory must last until `deleter` would be
// called: when the tensor and every view of it have gone, including any that a model stores or
// returns.
LITEVM_C_API litevm_status litevm_tensor_from_memory(void* data, size_t size, litevm_dtype dtype,
                                                     const int64_t* shape, const int64_t* strides,
                                                     size_t rank, litevm_deleter deleter,
                                                     void* user_data, litevm_value** tensor,
                                                     litevm_error** error);

LITEVM_C_API litevm_status litevm_tensor_dtype(const litevm_value* tensor, litevm_dtype* dtype,
                                               litevm_error** error);
LITEVM_C_API litevm_status litevm_tensor_element_count(const litevm_value* tensor, int64_t* count,
                                                       litevm_error** error);
// Each array has `rank` items, and lives until the handle is released or a model resizes or
// restrides the tensor in place. `strides` is optional.
LITEVM_C_API litevm_status litevm_tensor_shape(const litevm_value* tensor, size_t* rank,
                                               const int64_t** shape, const int64_t** strides,
                                               litevm_error** error);
// The first element, for as long as the shape lives. Follow the strides from there: a result may be
// transposed, expanded or channels-last. Write only to tensors that you made.
LITEVM_C_API litevm_status litevm_tensor_data(const litevm_value* tensor, void** data,
                                              litevm_error** error);
// Writes the elements in row-major order, whatever the strides, converted to `dtype`. `size` must
// be exactly their bytes. A quantized tensor gives its integers as its own dtype, and the numbers
// that they stand for as a floating one.
LITEVM_C_API litevm_status litevm_tensor_copy_to(const litevm_value* tensor, litevm_dtype dtype,
                                                 void* buffer, size_t size, litevm_error** error);

// A quint8, qint8 or qint32 tensor that shares the memory of a uint8, int8 or int32 one. Each of
// its integers q stands for (q - zero_point) * scale.
LITEVM_C_API litevm_status litevm_tensor_quantized(const litevm_value* integers, double scale,
                                                   int64_t zero_point, litevm_value** tensor,
                                                   litevm_error** error);
// The same, with 1-D tensors that hold a scale and a zero point for each index of `axis`.
LITEVM_C_API litevm_status litevm_tensor_quantized_per_channel(const litevm_value* integers,
                                                               const litevm_value* scales,
                                                               const litevm_value* zero_points,
                                                               int64_t axis, litevm_value** tensor,
                                                               litevm_error** error);
// Fails for a tensor that is quantized per channel. Neither this nor the next takes quint4x2.
LITEVM_C_API litevm_status litevm_tensor_quantization(const litevm_value* tensor, double* scale,
                                                      int64_t* zero_point, litevm_error** error);
// Gives two NULLs and an axis of -1 for a tensor that has one scale.
LITEVM_C_API litevm_status litevm_tensor_quantization_per_channel(const litevm_value* tensor,
                                                                  litevm_value** scales,
                                                                  litevm_value** zero_points,
                                                                  int64_t* axis,
                                                                  litevm_error** error);

// ---- Cancellation
//
// Once cancelled, it fails every call that was or is given it: at the call's start, at its next
// loop, or between the tiles of a kernel. The module stays usable.

LITEVM_C_API litevm_status litevm_cancellation_create(litevm_cancellation** cancellation,
                                                      litevm_error** error);
// Safe at any time and on any thread, and does not wait. These two ignore NULL.
LITEVM_C_API void litevm_cancellation_cancel(litevm_cancellation* cancellation);
LITEVM_C_API bool litevm_cancellation_is_cancelled(const litevm_cancellation* cancellation);
LITEVM_C_API void litevm_cancellation_release(litevm_cancellation* cancellation);

// ---- Options
//
// Optional wherever they are taken. A function copies the settings that concern it and ignores the
// rest, so one handle can serve for every step. Each setter changes the options.
//
// A callback runs on the thread that is loading or calling the model, so on several at once if
// several modules are running. It may use any function here, and may close or release the module
// that is calling it, but may not call that module.

typedef int32_t litevm_log_kind;
#define LITEVM_LOG_PRINT 0    // The model ran print().
#define LITEVM_LOG_WARNING 1  // The model ran warnings.warn().

// `message` has no newline at its end, and lives until the callback returns.
typedef void (*litevm_log_callback)(void* user_data, litevm_log_kind kind, const char* message,
                                    size_t length);

// The arguments, with defaults filled in, are lent: do not release them, and share any that you
// keep. Write only to those that the schema marks, as `Tensor(a!)`. Set each result to one of the
// arguments, or to a handle of its own. Litevm releases those handles and any `*error`, whatever
// the status. Any status but LITEVM_OK fails the call, with the model's traceback. Those from
// LITEVM_ERROR_ARGUMENT to LITEVM_ERROR_CANCELLED are kept; others become LITEVM_ERROR_OPERATOR.
typedef litevm_status (*litevm_operator_callback)(void* user_data, litevm_value* const* arguments,
                                                  size_t argument_count, litevm_value** results,
                                                  size_t result_count, litevm_error** error);

LITEVM_C_API litevm_status litevm_options_create(litevm_options** options, litevm_error** error);
LITEVM_C_API void litevm_options_release(litevm_options* options);

// For loading. The optimiser is on by default, and changes only speed and rounding.
LITEVM_C_API litevm_status litevm_options_set_optimize(litevm_options* options, bool optimize,
                                                       litevm_error** error);
// For loading. With no callback, print() writes to standard output and warnings are dropped.
LITEVM_C_API litevm_status litevm_options_set_log(litevm_options* options,
                                                  litevm_log_callback callback,
                                                  litevm_deleter deleter, void* user_data,
                                                  litevm_error** error);
// For loading. `schema` is as the exporter knew it: "app::gamma(Tensor image, float g) -> Tensor".
LITEVM_C_API litevm_status litevm_options_add_operator(litevm_options* options, const char* schema,
                                                       litevm_operator_callback callback,
                                                       litevm_deleter deleter, void* user_data,
                                                       litevm_error** error);
// For loading. Each adds a .ptd file, which holds weights of a .pte. It is opened at once, as
// litevm_program_load_file, _buffer or _descriptor would open a model.
LITEVM_C_API litevm_status litevm_options_add_data_file(litevm_options* options, const char* path,
                                                        litevm_error** error);
LITEVM_C_API litevm_status litevm_options_add_data_buffer(litevm_options* options, const void* data,
                                                          size_t size, litevm_error** error);
LITEVM_C_API litevm_status litevm_options_add_data_descriptor(litevm_options* options,
                                                              int32_t descriptor, uint64_t offset,
                                                              uint64_t length,
                                                              litevm_error** error);
// For loading. Opens a shared library under the TVM FFI ABI, whose functions then run the custom
// operators of their names. That runs its code, and it is never unloaded.
LITEVM_C_API litevm_status litevm_options_add_kernels(litevm_options* options, const char* path,
                                                      litevm_error** error);
// For loading, and so for the program's modules: "time" in seconds, "memory" or "decompressed" in
// bytes, "call_depth", "nesting", "instructions" or "registers". litevm_module_call reads "time".
LITEVM_C_API litevm_status litevm_options_set_limit(litevm_options* options, const char* name,
                                                    double value, litevm_error** error);
// For loading. Reads every record of a zip, to notice changed weights.
LITEVM_C_API litevm_status litevm_options_set_check_crc(litevm_options* options, bool check,
                                                        litevm_error** error);
// For loading, whose default is "native", and for choosing, whose default is "auto".
LITEVM_C_API litevm_status litevm_options_set_backend(litevm_options* options, const char* name,
                                                      litevm_error** error);
// For litevm_module_create, whose default is 0, and litevm_operator_call, whose default is 1.
// 0 means the number of performance cores.
LITEVM_C_API litevm_status litevm_options_set_threads(litevm_options* options, size_t threads,
                                                      litevm_error** error);
// For the same two. Random operators then draw what they would after torch.manual_seed.
LITEVM_C_API litevm_status litevm_options_set_seed(litevm_options* options, uint64_t seed,
                                                   litevm_error** error);
// For loading and for litevm_module_call. `cancellation` is optional: NULL removes it.
LITEVM_C_API litevm_status litevm_options_set_cancellation(litevm_options* options,
                                                           const litevm_cancellation* cancellation,
                                                           litevm_error** error);

// ---- Programs: a loaded model's code and weights, which never change
//
// A model is a .ptl or a .pte, whatever its name.

// Maps the file. Replace one that is in use by renaming another over it, never by writing to it.
LITEVM_C_API litevm_status litevm_program_load_file(const char* path, const litevm_options* options,
                                                    litevm_program** program, litevm_error** error);
// Copies the bytes.
LITEVM_C_API litevm_status litevm_program_load_buffer(const void* data, size_t size,
                                                      const litevm_options* options,
                                                      litevm_program** program,
                                                      litevm_error** error);
// Part of a regular file, such as an Android asset. It is mapped if `offset` is a multiple of 8,
// and otherwise read. The descriptor stays yours, keeps its position, and may be closed at once.
LITEVM_C_API litevm_status litevm_program_load_descriptor(int32_t descriptor, uint64_t offset,
                                                          uint64_t length,
                                                          const litevm_options* options,
                                                          litevm_program** program,
                                                          litevm_error** error);
LITEVM_C_API void litevm_program_release(litevm_program* program);

// Each makes a list of str.
LITEVM_C_API litevm_status litevm_program_method_names(const litevm_program* program,
                                                       litevm_value** names, litevm_error** error);
LITEVM_C_API litevm_status litevm_program_extra_file_names(const litevm_program* program,
                                                           litevm_value** names,
                                                           litevm_error** error);
// Makes a str of the bytes. An absent file is no error: `contents` receives NULL.
LITEVM_C_API litevm_status litevm_program_extra_file(const litevm_program* program,
                                                     const char* name, litevm_value** contents,
                                                     litevm_error** error);
LITEVM_C_API litevm_status litevm_program_signature(const litevm_program* program,
                                                    const char* method,
                                                    litevm_signature** signature,
                                                    litevm_error** error);

// ---- Choosing a backend, its settings, and which of a model's files to run

typedef int32_t litevm_refusal;
#define LITEVM_REFUSAL_NONE 0
#define LITEVM_REFUSAL_NOT_BUILT_IN 1
#define LITEVM_REFUSAL_UNSUPPORTED_DEVICE 2
#define LITEVM_REFUSAL_UNSUPPORTED_ARCHITECTURE 3
#define LITEVM_REFUSAL_CANNOT_RUN_MODEL 4

typedef int32_t litevm_choice_field;
#define LITEVM_CHOICE_REASON 0  // Why this was chosen, or why nothing fits.
#define LITEVM_CHOICE_BACKEND 1
#define LITEVM_CHOICE_SIMD 2
#define LITEVM_CHOICE_FILE 3

// Makes a list of str. <litevm/xnnpack.h> adds "xnnpack" to it.
LITEVM_C_API litevm_status litevm_backend_names(litevm_value** names, litevm_error** error);

// The default is "cpu".
LITEVM_C_API litevm_status litevm_options_set_device(litevm_options* options, const char* device,
                                                     litevm_error** error);
// "threads" or "simd", which then overrides what is suggested. Choosing fails for any other.
LITEVM_C_API litevm_status litevm_options_set_setting(litevm_options* options, const char* name,
                                                      const char* value, litevm_error** error);
// A file from `lite_tool tune`, and the call to look for in it. `method` is optional, and so is
// `arguments`: a list or tuple, of whose tensors only the shapes count.
LITEVM_C_API litevm_status litevm_options_set_tuning(litevm_options* options, const char* path,
                                                     const char* method,
                                                     const litevm_value* arguments,
                                                     litevm_error** error);

// `path` is the model's file or, with the optional `name`, the folder of NAME.ptl and NAME.pte.
// That nothing fits is no error: the choice says why.
LITEVM_C_API litevm_status litevm_choose_backend(const char* path, const char* name,
                                                 const litevm_options* options,
                                                 litevm_choice** choice, litevm_error** error);
// These take NULL as a choice that cannot run the model. Text lives as long as the handle.
LITEVM_C_API litevm_refusal litevm_choice_refusal(const litevm_choice* choice);
LITEVM_C_API const char* litevm_choice_text(const litevm_choice* choice, litevm_choice_field field);
// For litevm_options_set_threads. 0 if nothing fits.
LITEVM_C_API size_t litevm_choice_threads(const litevm_choice* choice);
// The model, loaded with that backend. If nothing fits it fails with the reason.
LITEVM_C_API litevm_status litevm_choice_program(const litevm_choice* choice,
                                                 litevm_program** program, litevm_error** error);
LITEVM_C_API void litevm_choice_release(litevm_choice* choice);

// ---- Signatures, whose text lives as long as the handle. These take NULL as an empty one.

// "forward(x: Tensor, scale: float = 2.5) -> Tensor"
LITEVM_C_API const char* litevm_signature_text(const litevm_signature* signature);
LITEVM_C_API const char* litevm_signature_result_type(const litevm_signature* signature);
// Without `self`.
LITEVM_C_API size_t litevm_signature_parameter_count(const litevm_signature* signature);
// False if there is none at `index`. Each output is optional. `default_text` receives text such as
// "2.5", or NULL if the argument is required.
LITEVM_C_API bool litevm_signature_parameter(const litevm_signature* signature, size_t index,
                                             const char** name, const char** type,
                                             const char** default_text);
// What a .pte says of a parameter that is a tensor. False for any other. Each output is optional.
// `shape` lives as long as the handle, and is the largest that a dynamic tensor may have.
LITEVM_C_API bool litevm_signature_parameter_tensor(const litevm_signature* signature, size_t index,
                                                    litevm_dtype* dtype, size_t* rank,
                                                    const int64_t** shape, bool* is_dynamic);
LITEVM_C_API void litevm_signature_release(litevm_signature* signature);

// ---- Modules: instances of a program, each with its own attributes, threads and buffers
//
// Overlapping calls on one module take turns. To run in parallel, make several modules from one
// program: they share its weights.

LITEVM_C_API litevm_status litevm_module_create(const litevm_program* program,
                                                const litevm_options* options,
                                                litevm_module** module, litevm_error** error);
LITEVM_C_API litevm_status litevm_module_threads(litevm_module* module, size_t* threads,
                                                 litevm_error** error);
// `keywords` is an optional dict from str to more arguments. Omitted ones take their defaults.
LITEVM_C_API litevm_status litevm_module_call(litevm_module* module, const char* method,
                                              litevm_value* const* arguments, size_t count,
                                              const litevm_value* keywords,
                                              const litevm_options* options, litevm_value** result,
                                              litevm_error** error);
// Calls "forward", with no keywords or options.
LITEVM_C_API litevm_status litevm_module_forward(litevm_module* module,
                                                 litevm_value* const* arguments, size_t count,
                                                 litevm_value** result, litevm_error** error);
// Safe at any time, on any thread, more than once and on NULL. It waits for no call. Those that are
// running or waiting their turn finish normally, and the module's memory and threads go with the
// last. Later calls give LITEVM_ERROR_CLOSED. Results stay valid.
LITEVM_C_API void litevm_module_close(litevm_module* module);
// Closes the module and frees the handle, with which no thread may be about to start a call.
LITEVM_C_API void litevm_module_release(litevm_module* module);

// ---- Delegates: the parts of a model that only some backend can run
//
// They are the delegates of a .pte, and the modules of a .ptl that were lowered with to_backend.
// Backends are registered for the whole process, by any thread. "XnnpackBackend" is built in.
//
// Callbacks for different modules may run at once. The handles that they are given are lent: do not
// release them, and share any that you keep. They fail as a custom operator does, and the error
// then names the backend.

// Whether the backend can run on this device. Asked on loading a program and on making a module.
typedef bool (*litevm_delegate_available_callback)(void* user_data);

// Runs once for each delegate of each module, when that is made. `*state` starts as NULL, and is
// passed to the next two. In a .pte, `payload` is a 1-D uint8 tensor and `compile_specs` a dict
// from str to str. In a .ptl they are what the backend's `preprocess` returned, and a dict whose
// keys are the methods. Never write to them. `data` lasts until the callback returns.
typedef litevm_status (*litevm_delegate_init_callback)(void* user_data, const litevm_value* payload,
                                                       const litevm_value* compile_specs,
                                                       const litevm_delegate_data* data,
                                                       void** state, litevm_error** error);

// Append the outputs to the list `results`. In a .pte, `method` is "forward" and the inputs are
// followed by a placeholder of each output, at its largest shape. You may write into those and
// append nothing, but never write to its inputs.
typedef litevm_status (*litevm_delegate_execute_callback)(
    void* user_data, void* state, const char* method, litevm_value* const* arguments,
    size_t argument_count, litevm_value* results, litevm_error** error);

// Runs once for each init that succeeded: when its module goes, or fails to be made.
typedef void (*litevm_delegate_destroy_callback)(void* user_data, void* state);

// `available` and `destroy` are optional. An id that is taken is LITEVM_ERROR_ARGUMENT. `deleter`
// runs once the backend is unregistered and its last delegate destroyed.
LITEVM_C_API litevm_status litevm_register_delegate(const char* id,
                                                    litevm_delegate_available_callback available,
                                                    litevm_delegate_init_callback init,
                                                    litevm_delegate_execute_callback execute,
                                                    litevm_delegate_destroy_callback destroy,
                                                    litevm_deleter deleter, void* user_data,
                                                    litevm_error** error);
// Whether it had been registered. Modules that use it go on working.
LITEVM_C_API bool litevm_unregister_delegate(const char* id);
// False for an unknown id.
LITEVM_C_API bool litevm_is_delegate_available(const char* id);
// Makes a sorted list of str.
LITEVM_C_API litevm_status litevm_delegate_names(litevm_value** names, litevm_error** error);

// Makes a 1-D uint8 tensor of what the .pte or its .ptd files hold under `key`, with no copy. Never
// write to it. An absent key is no error: `bytes` receives NULL.
LITEVM_C_API litevm_status litevm_delegate_data_find(const litevm_delegate_data* data,
                                                     const char* key, litevm_value** bytes,
                                                     litevm_error** error);

// ---- Built-in operators, named as "name.overload": "aten::softmax.int"

// Makes a sorted list of str: those in this build. A few, such as prim::TupleUnpack, are steps of
// the interpreter, which only a model can use.
LITEVM_C_API litevm_status litevm_operator_names(litevm_value** names, litevm_error** error);
LITEVM_C_API litevm_status litevm_operator_signature(const char* name, litevm_signature** signature,
                                                     litevm_error** error);
// Takes arguments as litevm_module_call does. Several results come as a tuple.
LITEVM_C_API litevm_status litevm_operator_call(const char* name, litevm_value* const* arguments,
                                                size_t count, const litevm_value* keywords,
                                                const litevm_options* options,
                                                litevm_value** result, litevm_error** error);

#ifdef __cplusplus
}
#endif

#endif
