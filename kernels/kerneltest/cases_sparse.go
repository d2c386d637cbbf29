package kerneltest

func sparseCases() []Case { return nil }
