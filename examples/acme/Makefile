# Builds Acme's own command and libzeoffload.so.

GO ?= go
BIN ?= bin
# A copy of zeoffload's folder of libraries, whose libzeoffload.so is to be replaced.
LIB ?= lib

# These keep Go's runtime from disturbing the C program that loads the library.
GUEST_LDFLAGS = -checklinkname=0 -E=github.com/zeoffload/zeoffload/internal/offload/guest/entry.loaded \
	-extldflags=-Wl,-soname,libzeoffload.so,--wrap=x_cgo_mmap

.PHONY: all command library
all: command library

command:
	$(GO) build -o $(BIN)/acme ./cmd/acme

library:
	$(GO) build -buildmode=c-shared -tags sharedlibrary -ldflags='$(GUEST_LDFLAGS)' -o $(LIB)/libzeoffload.so ./cmd/libzeoffload
	@rm -f $(LIB)/libzeoffload.h
