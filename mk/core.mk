.PHONY: bench-core loader-tools

# The tests of the system's loader use Intel's driver in its no-hardware mode.
ci-tools: loader-tools
loader-tools:
	@scripts/debian intel-opencl-icd

bench: bench-core
bench-core: setup
	@scripts/tool intel-opencl
	$(GO) run ./bench/core
