LIB ?= lib

.PHONY: $(LIB)/clang # go build knows best whether it is stale

# What clang is given to compile and link for zeoffload: its flags, a plugin, and the tools that it runs.
build: $(LIB)/clang
$(LIB)/clang: setup
	install -D -m 644 -t $@ cmd/zeoffload-clang-tools/config/*.cfg
	install -D -m 644 -t $(LIB)/cmake/zeoffload cmd/zeoffload-clang-tools/config/*.cmake
	$(GO) build -buildmode=c-shared -o $@/libzeoffload_clang.so ./cmd/libzeoffload_clang
	@rm -f $@/libzeoffload_clang.h
	$(GO) build -o $@/zeoffload-clang-tools ./cmd/zeoffload-clang-tools
	for tool in llvm-offload-binary spirv-link clang-linker-wrapper; do ln -sf zeoffload-clang-tools $@/$$tool; done

# Each script of zeoffload cc, and each OpenMP program, in every combination.
.PHONY: test-toolchain
test-thorough: test-toolchain
test-toolchain: setup clang23-tools
	$(GO) test -timeout 1h ./internal/toolchain ./internal/offload/omptarget -thorough

.PHONY: bench-link
bench: bench-link
bench-link: build clang23-tools
	$(GO) run ./bench/link
