.PHONY: bench-core loader-tools peer-tools

# The tests of the system's loader use Intel's driver in its no-hardware mode, and a locale of their own.
ci-tools: loader-tools
loader-tools:
	@scripts/debian intel-opencl-icd locales

# The other CPU runtimes, which internal/testing/clpeer opens.
ci-tools: peer-tools
peer-tools:
	@scripts/tool intel-opencl pocl

bench: bench-core
bench-core: setup
	@scripts/tool intel-opencl
	$(GO) run ./bench/core
