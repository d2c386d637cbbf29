package kernels

// StatisticsOps are the operations of this family.
type StatisticsOps interface{}
