LIB ?= lib

.PHONY: test-gpu soak bench-device newest-loader

# DEVICE is gpu, or a number from 'zeoffload devices'.
DEVICE ?= gpu
test-gpu: setup
	ZEOFFLOAD_TEST_DEVICE=$(DEVICE) $(GO) test -count=1 -run '^Test' ./device

ci-tools: newest-loader
newest-loader:
	@scripts/tool level-zero

bench: bench-device
bench-device: $(LIB)/libzeoffload.so $(LIB)/libze_cpu.so
	@scripts/tool intel-opencl pocl
	@mkdir -p bin
	$(CC) -O2 -Wall -Werror -o bin/bench-client bench/device/client/client.c -lze_loader
	$(GO) run ./bench/device -driver $(LIB)/libze_cpu.so

soak: setup
	$(GO) test -count=1 -v -timeout 1h -run LeaveTheProcess ./plugin -cycles 10000
