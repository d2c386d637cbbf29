package kerneltest

func seriesCases() []Case { return nil }
