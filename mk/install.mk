PREFIX ?= /usr/local
DIST = zeoffload-$(VERSION)-linux-$(shell $(GO) env GOARCH)
# What test-bare makes in its root.
BARE_TARGETS ?= run test

.PHONY: install uninstall dist test-install test-deploy test-vendor test-arm64 test-bare

install: build
	scripts/install "$(DESTDIR)$(PREFIX)"

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/zeoffload lib/zeoffload lib/cmake/zeoffload lib/pkgconfig/zeoffload*.pc share/doc/zeoffload \
		share/bash-completion/completions/zeoffload share/zsh/site-functions/_zeoffload share/fish/vendor_completions.d/zeoffload.fish

dist: build
	rm -rf dist/$(DIST)
	scripts/install dist/$(DIST)
	tar -C dist --sort=name --owner=0 --group=0 --numeric-owner -czf dist/$(DIST).tar.gz $(DIST)
	rm -rf dist/$(DIST)

test-install: build test-tools
	@scripts/debian git
	scripts/test-install

test-deploy: build clang22-tools
	@scripts/debian qemu-user
	scripts/test-deploy

test-vendor: build clang22-tools
	scripts/test-vendor

test-arm64: setup
	@scripts/debian gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
	scripts/test-arm64

test-bare:
	@scripts/debian debootstrap git
	scripts/test-bare $(BARE_TARGETS)
