package kernels

// PoolingOps are the operations of relation models.
type PoolingOps interface{}
