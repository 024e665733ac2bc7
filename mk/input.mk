FUZZTIME ?= 1m

.PHONY: fuzz bench-input

# Fuzzes each target in turn. A finding is saved in its package's testdata/fuzz, where it becomes a test.
fuzz: setup
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' . | sed 's|/[^/]*:func | |' | while read -r package name; do \
		echo "$$package $$name"; \
		$(GO) test $$package -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $(FUZZFLAGS) || exit; \
	done

bench: bench-input
bench-input:
	$(GO) run ./bench/input
