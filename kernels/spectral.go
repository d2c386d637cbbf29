package kernels

// SpectralOps are the operations of this family.
type SpectralOps interface{}
