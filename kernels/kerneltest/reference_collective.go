package kerneltest

import "github.com/medley/medley/kernels"

// The reference is a rank that is alone.
func (reference) StartSum(kernels.StartSum)   {}
func (reference) AwaitSums(kernels.AwaitSums) {}
