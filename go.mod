module github.com/zeoffload/zeoffload

go 1.26.0

require (
	github.com/google/go-cmp v0.7.0
	github.com/google/renameio/v2 v2.0.2
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724
	github.com/klauspost/compress v1.21.0
	github.com/pelletier/go-toml/v2 v2.4.3
	github.com/spf13/cobra v1.10.2
	go.uber.org/goleak v1.3.0
	go.uber.org/zap v1.28.0
	golang.org/x/sys v0.50.0
	golang.org/x/text v0.45.0
)

require golang.org/x/sync v0.25.0

require github.com/kballard/go-shellquote v0.0.0-20180428030007-95032a82bc51

require (
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/rogpeppe/go-internal v1.16.0
	github.com/spf13/pflag v1.1.0 // indirect
	github.com/tidwall/btree v1.8.2
	go.uber.org/multierr v1.10.0 // indirect
	golang.org/x/tools v0.53.0 // indirect
	pgregory.net/rapid v1.3.0
)

tool github.com/zeoffload/zeoffload/cmd/zeoffload
