LIB ?= lib

.PHONY: $(LIB)/libzeoffload.so # go build knows best whether it is stale

# For internal/offload/guest: its constructor replaces Go's and names the runtime's table of signals, and it watches Go's mmap.
GUEST_LDFLAGS = -checklinkname=0 -E=github.com/zeoffload/zeoffload/internal/offload/guest/entry.loaded \
	-extldflags=-Wl,-soname,libzeoffload.so,--wrap=x_cgo_mmap

.PHONY: guest-tools
ci-tools: guest-tools
guest-tools:
	@scripts/debian valgrind qemu-user

build: $(LIB)/libzeoffload.so $(LIB)/libze_cpu.so
$(LIB)/libzeoffload.so: fingerprint
	$(GO) build -buildmode=c-shared -tags sharedlibrary -ldflags='$(GUEST_LDFLAGS)' -o $@ ./cmd/libzeoffload
	@rm -f $(LIB)/libzeoffload.h

$(LIB)/libze_cpu.so: $(wildcard cmd/libze_cpu/*) internal/offload/guest/guest.h internal/backend/cpu/exec/fpmode.h $(wildcard internal/ze/ddi*.h) | setup
	@mkdir -p $(LIB)
	$(CC) -O2 -Wall -Werror -shared -fPIC -pthread $(CGO_CPPFLAGS) $(CGO_CFLAGS) -Wl,-soname,libze_cpu.so,-z,nodelete,-rpath,'$$ORIGIN' \
		-o $@ cmd/libze_cpu/*.c -ldl
