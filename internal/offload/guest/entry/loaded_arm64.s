//go:build sharedlibrary

#include "textflag.h"

TEXT ·loaded(SB), NOSPLIT|NOFRAME, $0-0
	MOVD $_rt0_arm64_linux_lib(SB), R0
	MOVD $runtime·sigtable(SB), R1
	JMP  zeoffload_loaded(SB)
