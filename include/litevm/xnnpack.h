// The backend "xnnpack", for C and C++. It is a library of its own: link litevm::xnnpack.
#ifndef LITEVM_XNNPACK_H
#define LITEVM_XNNPACK_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

// Adds it to the process's backends. Any thread may call this, more than once. False if memory ran
// out, or if the app has registered another of that name.
bool litevm_register_xnnpack(void);

#ifdef __cplusplus
}
#endif

#endif
