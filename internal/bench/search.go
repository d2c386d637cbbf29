package bench

import "context"

func timeSearch(context.Context, *timer) error { return nil }
