/* The functions of libzeoffload that libLLVMOffload's shim calls: zeo_olName for each olName of
 * the API. ol.go and ol_info.go define them, and cgo checks those definitions against this list. */
#ifndef ZEOFFLOAD_OL_BRIDGE_H
#define ZEOFFLOAD_OL_BRIDGE_H

#include <stdint.h>

/* ol_error_struct_t */
typedef struct {
  uint32_t code;
  char *details;
} zeo_ol_error;

/* A handle, a size, or an address that may be a device's. */
typedef uint64_t zeo_word;

#define ZEO_OL_QUERY(X, subject)                                                                            \
  X(Get##subject##Info, (zeo_word of, uint32_t property, zeo_word size, void *out), (of, property, size, out)) \
  X(Get##subject##InfoSize, (zeo_word of, uint32_t property, void *out), (of, property, out))

/* Calls X(name, parameters, arguments) for each function but olInit and olShutDown, which have no parameters. */
#define ZEO_OL_FUNCTIONS(X)                                                                                                   \
  ZEO_OL_QUERY(X, Platform) ZEO_OL_QUERY(X, Device) ZEO_OL_QUERY(X, Mem)                                                      \
  ZEO_OL_QUERY(X, Queue) ZEO_OL_QUERY(X, Event) ZEO_OL_QUERY(X, Symbol)                                                       \
  X(IterateDevices, (void *visit, zeo_word data), (visit, data))                                                              \
  X(MemAlloc, (zeo_word device, uint32_t kind, zeo_word size, void *out), (device, kind, size, out))                          \
  X(MemFree, (zeo_word address), (address))                                                                                   \
  X(Memcpy, (zeo_word queue, zeo_word dst, zeo_word dst_device, zeo_word src, zeo_word src_device, zeo_word size),            \
    (queue, dst, dst_device, src, src_device, size))                                                                          \
  X(MemFill, (zeo_word queue, zeo_word address, zeo_word pattern_size, void *pattern, zeo_word size),                         \
    (queue, address, pattern_size, pattern, size))                                                                            \
  X(MemRegister, (zeo_word device, zeo_word address, zeo_word size, uint32_t flags, void *out), (device, address, size, flags, out)) \
  X(MemUnregister, (zeo_word device, zeo_word address), (device, address))                                                    \
  X(CreateQueue, (zeo_word device, void *out), (device, out))                                                                 \
  X(DestroyQueue, (zeo_word queue), (queue))                                                                                  \
  X(SyncQueue, (zeo_word queue), (queue))                                                                                     \
  X(WaitEvents, (zeo_word queue, void *events, zeo_word count), (queue, events, count))                                       \
  X(LaunchHostFunction, (zeo_word queue, void *function, zeo_word data), (queue, function, data))                             \
  X(CreateEvent, (zeo_word queue, void *out), (queue, out))                                                                   \
  X(DestroyEvent, (zeo_word event), (event))                                                                                  \
  X(SyncEvent, (zeo_word event), (event))                                                                                     \
  X(CreateProgram, (zeo_word device, void *data, zeo_word size, void *out), (device, data, size, out))                        \
  X(DestroyProgram, (zeo_word program), (program))                                                                            \
  X(IsValidBinary, (zeo_word device, void *data, zeo_word size, void *out), (device, data, size, out))                        \
  X(GetSymbol, (zeo_word program, void *name, uint32_t kind, void *out), (program, name, kind, out))                          \
  X(CalculateOptimalOccupancy, (zeo_word device, zeo_word kernel, zeo_word shared, void *out), (device, kernel, shared, out)) \
  X(LaunchKernel, (zeo_word queue, zeo_word device, zeo_word kernel, void *args, zeo_word size, void *shape),                 \
    (queue, device, kernel, args, size, shape))

#define ZEO_OL_DECLARE(name, parameters, arguments) zeo_ol_error *zeo_ol##name parameters;
ZEO_OL_FUNCTIONS(ZEO_OL_DECLARE)
zeo_ol_error *zeo_olInit(void);
zeo_ol_error *zeo_olShutDown(void);

#endif
