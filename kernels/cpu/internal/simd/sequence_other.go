//go:build !amd64

package simd

func nativeSequence(*Set) *SequenceSet { return nil }
