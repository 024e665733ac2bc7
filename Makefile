# Each file in mk/ adds to build, bench and ci-tools, and may bring targets of its own.

GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
# Compilers, peers and linters that aren't Debian packages go here.
ZEOFFLOAD_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/zeoffload-tools
export ZEOFFLOAD_TOOLS
export CGO_ENABLED := 1

.DEFAULT_GOAL := build
.NOTPARALLEL:
.PHONY: build run test test-race lint bench fixtures generate fingerprint setup test-tools ci-tools lint-tools clean

setup:
	@scripts/setup

# The build cache is keyed on a hash of the compiler's sources. CI leaves it as committed, so that a test sees if it is stale.
fingerprint: setup
	$(if $(CI),,@$(GO) generate ./internal/backend/cpu/compiler)

build: fingerprint
	$(GO) build -ldflags=-X=github.com/zeoffload/zeoffload/harness.release=$(VERSION) -o bin/zeoffload ./cmd/zeoffload

run: fingerprint
	$(GO) run ./examples/hello

# The race detector makes the compiler and the parsers several times slower. These packages' tests spend their time there or in
# other programs, so only test-thorough runs them with it. The other packages' tests build and launch from many goroutines.
WITHOUT_RACE = ./image ./elfscan ./internal/binfmt/... ./internal/spirv/... ./internal/compiler/... ./internal/backend/cpu/compiler/... \
	./internal/backend/cpu/conformance ./internal/backend/opencl ./internal/openmp/... ./internal/prepare ./internal/devicelib \
	./internal/toolchain/... ./internal/support/staticlink ./internal/ze/gen
WITH_RACE = $(filter-out $(shell $(GO) list $(WITHOUT_RACE)),$(shell $(GO) list ./...))
RACE_TEST = GORACE=atexit_sleep_ms=0 $(GO) test -vet=off -race

# Tests that build the C libraries start from those in lib; see zetest.Make. Vetting is left to lint.
test: fingerprint lib/libzeoffload.so lib/clang
	@$(MAKE) -s test-tools || echo "Going on without them: the tests that need them will skip." >&2
	@$(RACE_TEST) $(WITH_RACE); status=$$?; $(GO) test -vet=off $(WITHOUT_RACE) && exit $$status

test-thorough: test-race
test-race: fingerprint test-tools
	$(RACE_TEST) -timeout 1h $(WITHOUT_RACE)

ci-tools: lint-tools
lint-tools:
	@scripts/tool golangci-lint

lint: setup lint-tools
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "gofmt would change: $$unformatted"; exit 1; }
	$(GO) vet ./...
	cd examples/acme && $(GO) vet ./...
	CGO_ENABLED=0 $(GO) build ./image ./elfscan ./ctordtor
	$(GO) run ./internal/testing/conditions .
	$(ZEOFFLOAD_TOOLS)/golangci-lint/bin/golangci-lint run
	cd examples/acme && $(ZEOFFLOAD_TOOLS)/golangci-lint/bin/golangci-lint run

fixtures: setup
	scripts/fixtures

generate: clang22-tools
	@scripts/tool spirv-headers
	$(GO) generate ./...

clean:
	rm -rf bin lib dist

include mk/*.mk
