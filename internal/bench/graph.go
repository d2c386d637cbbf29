package bench

import "context"

func timeEmbeddings(context.Context, *timer) error { return nil }
