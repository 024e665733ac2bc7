//go:build amd64 || arm64

TEXT ·ReserveStack(SB), 0, $1572864-0
	RET
