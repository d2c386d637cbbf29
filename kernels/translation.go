package kernels

// TranslationOps are the operations of graph embeddings.
type TranslationOps interface{}
