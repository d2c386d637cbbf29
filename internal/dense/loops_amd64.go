package dense

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// vectorised returns how many of n elements the assembly takes.
func vectorised(n int) int {
	if !hasVectors {
		return 0
	}
	return n &^ 3
}
