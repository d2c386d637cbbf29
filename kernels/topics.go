package kernels

// TopicOps are the operations of topic models.
type TopicOps interface{}
