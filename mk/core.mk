.PHONY: bench-core loader-tools peer-tools legalize-runtime opencl-fixtures

# The tests of the system's loader use Intel's driver in its no-hardware mode, and a locale of their own.
ci-tools: loader-tools
loader-tools:
	@scripts/debian intel-opencl-icd locales ocl-icd-libopencl1

# The OpenCL runtimes on which the OpenCL back end is tested, and which benchmarks time as peers.
ci-tools: peer-tools
peer-tools:
	@scripts/tool intel-opencl pocl

# The device code that package legalize links into a program. It is committed, so that building needs no clang.
legalize-runtime:
	@scripts/tool llvm-spirv
	cd internal/spirv/legalize && PATH=$(ZEOFFLOAD_TOOLS)/llvm-spirv/bin:$$PATH && \
		clang-19 -Os -Wall -Werror -cl-std=CL2.0 --target=spir64 -fno-builtin -fno-strict-aliasing -fno-vectorize -fno-slp-vectorize \
		-emit-llvm -c runtime.cl -o - | llvm-spirv-19 --spirv-max-version=1.0 -o runtime.spv

fixtures: legalize-runtime opencl-fixtures
opencl-fixtures: build
	@scripts/tool clang23
	cd internal/backend/opencl/testdata && for source in *.cpp; do \
		ZEOFFLOAD_CLANG=$(ZEOFFLOAD_TOOLS)/clang23/bin/clang $(CURDIR)/bin/zeoffload c++ -O2 --offload-device-only -c $$source -o $${source%.cpp}.spv || exit; \
	done

bench: bench-core
bench-core: setup
	@scripts/tool intel-opencl
	$(GO) run ./bench/core
