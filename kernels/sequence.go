package kernels

// SequenceOps are the operations of this family.
type SequenceOps interface{}
