package bench

import "context"

func timeShearlet(context.Context, *timer) error { return nil }
