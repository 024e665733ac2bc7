.PHONY: devicelib test-devicelib

devicelib: build clang23-tools
	scripts/devicelib internal/devicelib/src internal/devicelib/library.spv
	scripts/devicelib internal/devicelib/openmp internal/devicelib/openmp.spv

# Each program with both compilers, at both levels, in each C++ standard, and with checks.
test-thorough: test-devicelib
test-devicelib: setup clang23-tools
	$(GO) test -timeout 1h ./internal/devicelib -thorough
