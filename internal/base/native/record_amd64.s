#include "textflag.h"

// func ownRecord() *record
TEXT ·ownRecord(SB), NOSPLIT, $0-8
	MOVQ (TLS), AX
	MOVQ AX, ret+0(FP)
	RET
