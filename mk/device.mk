.PHONY: test-gpu bench-device newest-loader

# DEVICE is gpu, or a number from 'zeoffload devices'.
DEVICE ?= gpu
test-gpu: setup
	ZEOFFLOAD_TEST_DEVICE=$(DEVICE) $(GO) test -count=1 -run '^Test' ./device

ci-tools: newest-loader
newest-loader:
	@scripts/tool level-zero
