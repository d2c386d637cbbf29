package kerneltest

func sequenceCases() []Case { return nil }
