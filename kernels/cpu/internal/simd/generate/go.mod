module github.com/medley/medley/kernels/cpu/internal/simd/generate

go 1.26.0

replace github.com/medley/medley => ../../../../..

require (
	github.com/mmcloughlin/avo v0.6.0
	github.com/medley/medley v0.0.0-00010101000000-000000000000
)

require (
	golang.org/x/mod v0.44.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/tools v0.54.0 // indirect
)
