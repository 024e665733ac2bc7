.PHONY: sycl-tools run-sycl test-sycl

DPCPP = $(ZEOFFLOAD_TOOLS)/dpcpp

# DPC++ takes 3 GB, so make test does without it.
ci-tools: sycl-tools
sycl-tools:
	@scripts/tool dpcpp level-zero

run-sycl: build sycl-tools
	$(DPCPP)/bin/icpx -fsycl -O2 examples/sycl/main.cpp -o bin/sycl-example
	LD_LIBRARY_PATH=$(ZEOFFLOAD_TOOLS)/level-zero/lib:$(DPCPP)/lib bin/zeoffload exec --check -- bin/sycl-example

test-sycl: build sycl-tools
	scripts/test-sycl
