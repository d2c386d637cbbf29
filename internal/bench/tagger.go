package bench

import "context"

func timeTagger(context.Context, *timer) error { return nil }
