package kerneltest

func poolingCases() []Case { return nil }
