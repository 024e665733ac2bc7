//go:build sharedlibrary

#include "textflag.h"

TEXT ·loaded(SB), NOSPLIT|NOFRAME, $0-0
	LEAQ _rt0_amd64_linux_lib(SB), DI
	LEAQ runtime·sigtable(SB), SI
	JMP  zeoffload_loaded(SB)
