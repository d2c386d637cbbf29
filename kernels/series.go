package kernels

// SeriesOps are the operations of this family.
type SeriesOps interface{}
