package kerneltest

func statisticsCases() []Case { return nil }
