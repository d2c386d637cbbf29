package kerneltest

func translationCases() []Case { return nil }
