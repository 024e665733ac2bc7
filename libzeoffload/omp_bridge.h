/* The functions of libzeoffload that libomptarget's shim calls. The files omp*.go
 * define them, and cgo checks those definitions against this header. */
#ifndef ZEOFFLOAD_OMP_BRIDGE_H
#define ZEOFFLOAD_OMP_BRIDGE_H

#include <stddef.h>
#include <stdint.h>

/* A list item of a construct, laid out as omptarget.Item. */
typedef struct {
  uint64_t base, begin, size, type;
  void *name;
} zeo_omp_item;

/* A growing list, to which a user-defined mapper adds its items. */
typedef struct {
  zeo_omp_item *items;
  size_t count, room;
} zeo_omp_items;

enum { ZEO_OMP_ENTER, ZEO_OMP_EXIT, ZEO_OMP_UPDATE };
enum { ZEO_OMP_DEVICE_MEMORY, ZEO_OMP_HOST_MEMORY, ZEO_OMP_SHARED_MEMORY };

/* One side of a copy. */
typedef struct {
  uint64_t address;
  int device;
  const size_t *offsets, *extent;
} zeo_omp_array;

/* An omp_interop_t points to one of these. self is a cgo handle of the Go object, and the next four are Level Zero's. */
typedef struct {
  uintptr_t self, driver, device, context, list;
  int number;
  uint32_t vendor;
} zeo_omp_interop;

/* An event for an OMPT tool. An image is at from, and has a size in bytes. */
enum { ZEO_OMP_CONSTRUCT, ZEO_OMP_DATA, ZEO_OMP_KERNEL, ZEO_OMP_LOAD, ZEO_OMP_UNLOAD };
enum { ZEO_OMP_BEGIN = 1, ZEO_OMP_END = 2 }; /* ompt_scope_endpoint_t */
typedef struct {
  int what, endpoint;
  int kind; /* an ompt_target_t or an ompt_target_data_op_t */
  int device, from_device, to_device; /* the host is -1 */
  uint32_t teams;
  uint64_t from, to, bytes, module;
} zeo_omp_event;
typedef void (*zeo_omp_report)(const zeo_omp_event *event);

/* Tells the other threads that this one is in exit. Unlike the rest, it is defined in C, in omp_calls.c. */
void zeo_omp_note_exit(void);

/* Has a function called at exit just before the OpenCL runtimes shut down, if one is in use. The OpenCL binding defines it. */
void zeo_before_opencl_ends(void (*function)(void));

int zeo_omp_open(void);
void zeo_omp_register(void *descriptor);
void zeo_omp_unregister(void *descriptor);
void zeo_omp_unregister_all(void);
void zeo_omp_move(int directive, void *where, int64_t device, int32_t count, void *bases, void *begins, void *sizes, void *types,
                  void *names, void *mappers);
int zeo_omp_launch(void *where, int64_t device, uint64_t region, void *args);
void zeo_omp_set_info(uint32_t bits);
void zeo_omp_print_tables(void);

void zeo_omp_finish_profile(void);
void zeo_omp_attach_tool(zeo_omp_report report);
char *zeo_omp_device_name(int device);

int zeo_omp_num_devices(void);
int zeo_omp_is_host(int device);
int zeo_omp_uuid(int device, uint8_t *uuid);
uint64_t zeo_omp_alloc(int kind, size_t size, int device);
void zeo_omp_free(uint64_t address, int device);
uint64_t zeo_omp_mapped(uint64_t address, int device);
int zeo_omp_accessible(uint64_t address, size_t size, int device);
int zeo_omp_associate(uint64_t host, uint64_t on_device, size_t size, int device);
int zeo_omp_disassociate(uint64_t host, int device);
void zeo_omp_fill(uint64_t address, uint8_t value, size_t size, int device);
int zeo_omp_copy(zeo_omp_array *dst, zeo_omp_array *src, size_t element_size, int dimensions, size_t *volume);

int zeo_omp_new_interop(void *where, int device, int with_list, zeo_omp_interop *out);
void zeo_omp_use_interop(void *where, uintptr_t self, int destroy);

#endif
