package topical

import "unsafe"

// Native is the loops in AVX2, which serve with AVX-512 too.
var Native = Loops{
	Draw: func(tokens []Token, sums []float32) {
		drawAVX2((*byte)(unsafe.Pointer(unsafe.SliceData(tokens))), len(tokens), sums)
	},
	Weigh: weighAVX2, Combine: combineAVX2,
}
