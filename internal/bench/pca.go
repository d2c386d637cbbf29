package bench

import "context"

func timePCA(context.Context, *timer) error { return nil }
