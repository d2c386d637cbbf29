package kerneltest

func topicCases() []Case { return nil }
