.PHONY: lib/libzeoffload.so # go build knows best whether it is stale

build: lib/libzeoffload.so
lib/libzeoffload.so: setup
	$(GO) build -buildmode=c-shared -ldflags=-extldflags=-Wl,-soname,libzeoffload.so -o $@ ./cmd/libzeoffload
	@rm -f lib/libzeoffload.h
