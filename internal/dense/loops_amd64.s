// The loops of loops.go in AVX2, for a positive multiple of four elements.

#include "textflag.h"

// COLUMN adds a vector of one row of b, times Y8 and Y9, to that column's two sums.
#define COLUMN(b, upper, lower) \
	VMOVUPD     (b)(AX*8), Y10 \
	VFMADD231PD Y10, Y8, upper \
	VFMADD231PD Y10, Y9, lower

// FOLD stores the totals of four vectors side by side.
#define FOLD(a, b, c, d, to) \
	VHADDPD    b, a, a        \
	VHADDPD    d, c, c        \
	VPERM2F128 $0x20, c, a, b \
	VPERM2F128 $0x31, c, a, d \
	VADDPD     d, b, a        \
	VMOVUPD    a, to

TEXT ·dotTileVectors(SB), NOSPLIT, $0-32
	MOVQ a+8(FP), AX
	MOVQ (AX), SI
	MOVQ 24(AX), DI
	MOVQ b+16(FP), AX
	MOVQ (AX), R8
	MOVQ 24(AX), R9
	MOVQ 48(AX), R10
	MOVQ 72(AX), R11
	MOVQ n+24(FP), CX
	XORQ AX, AX
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3
	VXORPD Y4, Y4, Y4
	VXORPD Y5, Y5, Y5
	VXORPD Y6, Y6, Y6
	VXORPD Y7, Y7, Y7

loop:
	VMOVUPD (SI)(AX*8), Y8
	VMOVUPD (DI)(AX*8), Y9
	COLUMN(R8, Y0, Y4)
	COLUMN(R9, Y1, Y5)
	COLUMN(R10, Y2, Y6)
	COLUMN(R11, Y3, Y7)
	ADDQ $4, AX
	CMPQ AX, CX
	JL   loop

	MOVQ sums+0(FP), AX
	FOLD(Y0, Y1, Y2, Y3, (AX))
	FOLD(Y4, Y5, Y6, Y7, 32(AX))
	VZEROUPPER
	RET

TEXT ·sweepVectors(SB), NOSPLIT, $0-80
	MOVQ row+0(FP), DI
	MOVQ u+8(FP), R8
	MOVQ w+16(FP), R9
	MOVQ v+24(FP), R10
	MOVQ p+32(FP), R11
	VBROADCASTSD ui+40(FP), Y1
	VBROADCASTSD wi+48(FP), Y2
	VBROADCASTSD vi+56(FP), Y3
	MOVQ n+64(FP), CX
	XORQ AX, AX
	VXORPD Y0, Y0, Y0

loop:
	VMOVUPD      (DI)(AX*8), Y4
	VFNMADD231PD (R9)(AX*8), Y1, Y4
	VFNMADD231PD (R8)(AX*8), Y2, Y4
	VMOVUPD      Y4, (DI)(AX*8)
	VMULPD       (R10)(AX*8), Y4, Y5 // not fused, since an addition has the shorter latency
	VADDPD       Y5, Y0, Y0
	VFMADD213PD  (R11)(AX*8), Y3, Y4
	VMOVUPD      Y4, (R11)(AX*8)
	ADDQ $4, AX
	CMPQ AX, CX
	JL   loop

	VEXTRACTF128 $1, Y0, X1
	VADDPD  X1, X0, X0
	VHADDPD X0, X0, X0
	VMOVSD  X0, ret+72(FP)
	VZEROUPPER
	RET
