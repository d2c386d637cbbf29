package medley

// ImageOptions are the choices of the task "image".
type ImageOptions struct{}

// RegionOptions say how the regions behind an image's labels are drawn.
type RegionOptions struct{}

var imageTask task
