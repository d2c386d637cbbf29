package kernels

// SparseOps are the operations of term matrices.
type SparseOps interface{}
