.PHONY: bench-kernels bench-checks test-thorough debugger-tools

ci-tools: debugger-tools
debugger-tools:
	@scripts/debian gdb

# Every test kernel in every mode, a thousand random ones, and more arguments for the maths.
test-thorough: setup
	@scripts/debian oclgrind
	$(GO) test -timeout 1h ./internal/backend/cpu/conformance -thorough

bench: bench-kernels bench-checks
bench-kernels: setup
	@scripts/tool intel-opencl pocl
	$(GO) run ./bench/kernels
bench-checks: setup
	@scripts/debian oclgrind
	$(GO) run ./bench/kernels -checks -time 500ms
