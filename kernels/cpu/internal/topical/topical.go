// Package topical holds the inner loops of topic models. Unlike those of package simd, the assembly
// and the Go give the same bits: both keep eight partial sums, and neither fuses a product with a sum.
package topical

//go:generate go run -C ../simd/generate ./topical -out ../../topical/routines_amd64.s -stubs ../../topical/routines_amd64.go -pkg topical

import (
	"unsafe"

	"github.com/medley/medley/kernels"
)

const lanes = kernels.TopicLanes

// Token asks for one draw. Its rows hold topic lane x depth + r at r x lanes + lane.
type Token struct {
	Shares, Row *float32 // the two factors of each topic's weight
	Next        *float32 // a row that will be wanted soon
	Uniform     float32
	Topic       int32 // the answer, which rounding may put past the last topic
}

// Loops is one implementation. Rows are a multiple of eight long, and no bounds are checked.
type Loops struct {
	// Draw answers each token. sums is working space as long as a row.
	Draw func(tokens []Token, sums []float32)
	// Weigh sets ratios[i] = amounts[i] / (shares . row rows[i] of table).
	Weigh func(ratios, amounts []float32, rows []int32, table, shares []float32)
	// Combine adds scales[i] times row rows[i] of table to sums, in order.
	Combine func(sums, scales []float32, rows []int32, table []float32)
}

// Portable is the loops in Go.
var Portable = Loops{draw, weigh, combine}

func draw(tokens []Token, sums []float32) {
	for i := range tokens {
		t := &tokens[i]
		shares, row := unsafe.Slice(t.Shares, len(sums)), unsafe.Slice(t.Row, len(sums))
		var own, room [lanes]float32
		for k := range sums {
			own[k%lanes] += float32(shares[k] * row[k])
			sums[k] = own[k%lanes]
		}
		upTo := runningSums(own)
		for l := range room {
			room[l] = float32(t.Uniform*upTo[lanes-1]) - (upTo[l] - own[l])
		}
		t.Topic = 0
		for k, sum := range sums {
			if sum <= room[k%lanes] {
				t.Topic++
			}
		}
	}
}

// runningSums adds in the order that shifts within the halves of a vector give.
func runningSums(x [lanes]float32) [lanes]float32 {
	for _, step := range [...]int{1, 2} {
		for l := lanes - 1; l >= 0; l-- {
			if l%4 >= step {
				x[l] += x[l-step]
			}
		}
	}
	for l := 4; l < lanes; l++ {
		x[l] += x[3]
	}
	return x
}

func weigh(ratios, amounts []float32, rows []int32, table, shares []float32) {
	for i, row := range rows {
		var s [lanes]float32
		for k, x := range table[int(row)*len(shares):][:len(shares)] {
			s[k%lanes] += float32(shares[k] * x)
		}
		ratios[i] = amounts[i] / (((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7])))
	}
}

func combine(sums, scales []float32, rows []int32, table []float32) {
	for i, row := range rows {
		for k, x := range table[int(row)*len(sums):][:len(sums)] {
			sums[k] += float32(scales[i] * x)
		}
	}
}
