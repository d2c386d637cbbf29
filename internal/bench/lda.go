package bench

import "context"

func timeLDA(context.Context, *timer) error { return nil }
