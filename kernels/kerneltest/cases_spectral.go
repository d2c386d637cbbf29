package kerneltest

func spectralCases() []Case { return nil }
