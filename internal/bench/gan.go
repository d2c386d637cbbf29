package bench

import "context"

func timeGAN(context.Context, *timer) error { return nil }
