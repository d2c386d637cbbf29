package bench

import "context"

func timeItemsets(context.Context, *timer) error { return nil }
