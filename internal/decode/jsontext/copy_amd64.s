#include "textflag.h"

DATA wanted<>+0(SB)/8, $0x2222222222222222  // quotes
DATA wanted<>+8(SB)/8, $0x2222222222222222
DATA wanted<>+16(SB)/8, $0x5c5c5c5c5c5c5c5c // backslashes
DATA wanted<>+24(SB)/8, $0x5c5c5c5c5c5c5c5c
DATA wanted<>+32(SB)/8, $0x2020202020202020 // spaces
DATA wanted<>+40(SB)/8, $0x2020202020202020
GLOBL wanted<>(SB), RODATA|NOPTR, $48

// COPY16 copies the 16 bytes at AX+offset, and sets a bit for each at which to stop.
// As signed numbers, both control characters and bytes that are not ASCII are below a space.
#define COPY16(offset, stops) \
	MOVOU    offset(SI)(AX*1), X0 \
	MOVOU    X0, offset(DI)(AX*1) \
	MOVO     X0, X1               \
	MOVO     X5, X2               \
	PCMPGTB  X0, X2               \
	PCMPEQB  X3, X0               \
	PCMPEQB  X4, X1               \
	POR      X1, X0               \
	POR      X2, X0               \
	PMOVMSKB X0, stops

// It uses only SSE2, which every amd64 processor has.
TEXT ·CopyASCII(SB), NOSPLIT, $0-56
	MOVQ    room_base+0(FP), DI
	MOVQ    room_len+8(FP), CX
	MOVQ    text_base+24(FP), SI
	MOVQ    text_len+32(FP), DX
	CMPQ    DX, CX
	CMOVQLT DX, CX
	MOVOU   wanted<>+0(SB), X3
	MOVOU   wanted<>+16(SB), X4
	MOVOU   wanted<>+32(SB), X5
	XORL    AX, AX

next:
	SUBQ $32, CX
	JLT  done
	COPY16(0, BX)
	COPY16(16, DX)
	SHLL $16, DX
	ORL  DX, BX
	JNE  found
	ADDQ $32, AX
	JMP  next

found:
	BSFL BX, BX
	ADDQ BX, AX

done:
	MOVQ AX, ret+48(FP)
	RET
