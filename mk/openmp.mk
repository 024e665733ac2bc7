LIB ?= lib

.PHONY: run-openmp run-liboffload bench-openmp clang22-tools clang23-tools mpi-tools

# $(call llvm-shim,FOLDER) builds a shim over libzeoffload.so, under the names of LLVM's library.
llvm-shim = $(CC) -O2 -Wall -Wextra -Werror $(CFLAGS) $(LDFLAGS) -shared -fPIC -fvisibility=hidden -o $@.22.1 $(1)/*.c \
	-Wl,-soname,$(@F).22.1,--version-script=cmd/libzeoffload/llvm.map,-z,nodelete,-rpath,'$$ORIGIN' \
	-L$(LIB) -lzeoffload && ln -sf $(@F).22.1 $@

# They find the libraries from their own place, so that the folder can be moved.
$(LIB)/pkgconfig/%.pc: cmd/libzeoffload/pkgconfig/%.pc
	install -D -m 644 $< $@

build: $(LIB)/libomptarget.so
$(LIB)/libomptarget.so: $(LIB)/libzeoffload.so $(LIB)/clang $(LIB)/pkgconfig/zeoffload-openmp.pc $(LIB)/pkgconfig/zeoffload-openmp-clang22.pc
	$(call llvm-shim,cmd/libzeoffload/omptarget)

test-tools: clang22-tools
clang22-tools:
	@scripts/debian clang-22 clang-tools-22 llvm-22 libomp-22-dev liboffload-22-dev spirv-tools pkgconf cmake g++

ci-tools: clang23-tools mpi-tools
clang23-tools: clang22-tools
	@scripts/tool clang23
mpi-tools:
	@scripts/debian mpich libmpich-dev

run-openmp: build clang22-tools
	bin/zeoffload c++ -O2 examples/openmp/main.cpp -o bin/openmp-example
	OMP_TARGET_OFFLOAD=mandatory bin/openmp-example

bench: bench-openmp
bench-openmp: $(LIB)/libomptarget.so clang22-tools
	$(GO) run ./bench/openmp

build: $(LIB)/libLLVMOffload.so
$(LIB)/libLLVMOffload.so: $(LIB)/libzeoffload.so $(LIB)/pkgconfig/zeoffload-liboffload.pc
	$(call llvm-shim,cmd/libzeoffload/ol)

run-liboffload: $(LIB)/libLLVMOffload.so
	@scripts/debian liboffload-22-dev pkgconf
	@mkdir -p bin
	$(CC) -Wall -Werror examples/liboffload/main.c -o bin/liboffload-example \
		$$(pkg-config --cflags --libs $(abspath $(LIB))/pkgconfig/zeoffload-liboffload.pc)
	bin/liboffload-example examples/lifecycle/kernels/histogram.spv

.PHONY: openmp-fixtures
fixtures: openmp-fixtures
openmp-fixtures: build clang23-tools
	cd internal/openmp/testdata && \
		ZEOFFLOAD_CLANG=clang-22 $(CURDIR)/bin/zeoffload c++ -O0 --offload-device-only -c shapes.cpp -o shapes.22.O0.spv && \
		ZEOFFLOAD_CLANG=$(ZEOFFLOAD_TOOLS)/clang23/bin/clang $(CURDIR)/bin/zeoffload c++ -O2 --offload-device-only -c shapes.cpp -o shapes.23.O2.spv
