LIB ?= lib

.PHONY: $(LIB)/libzeoffload.so # go build knows best whether it is stale

build: $(LIB)/libzeoffload.so $(LIB)/libze_cpu.so
$(LIB)/libzeoffload.so: setup
	$(GO) build -buildmode=c-shared -ldflags=-extldflags=-Wl,-soname,libzeoffload.so -o $@ ./cmd/libzeoffload
	@rm -f $(LIB)/libzeoffload.h

$(LIB)/libze_cpu.so: cmd/libze_cpu/shim.c internal/ze/ddi.h | setup
	@mkdir -p $(LIB)
	$(CC) -O2 -Wall -Werror -shared -fPIC -pthread $(CGO_CPPFLAGS) $(CGO_CFLAGS) -Wl,-soname,libze_cpu.so,-rpath,'$$ORIGIN' -o $@ $< -ldl
