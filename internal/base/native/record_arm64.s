#include "textflag.h"

// func ownRecord() *record
TEXT ·ownRecord(SB), NOSPLIT, $0-8
	MOVD g, ret+0(FP)
	RET
