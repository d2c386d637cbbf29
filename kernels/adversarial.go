package kernels

// AdversarialOps are the operations of a GAN.
type AdversarialOps interface{}
