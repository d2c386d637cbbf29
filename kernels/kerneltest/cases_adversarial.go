package kerneltest

func adversarialCases() []Case { return nil }
