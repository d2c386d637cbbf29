//go:build !amd64

package topical

// Native is the fastest loops.
var Native = Portable
