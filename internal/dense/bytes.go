package dense

// DotBytes sets out[i] to scales[i] times the dot product of the query and row i. No byte may be -128.
func DotBytes(out, scales []float32, rows, query []int8) {
	width, done := len(query), 0
	scales, rows = scales[:len(out)], rows[:len(out)*width]
	if width > 0 && width%32 == 0 {
		done = vectorised(len(out))
	}
	for i := 0; i < done; i += 4 {
		dotBytesVectors(&out[i], &scales[i], &rows[i*width], &query[0], width)
	}
	for i := done; i < len(out); i++ {
		var sum int32
		for j, x := range rows[i*width:][:width] {
			sum += int32(x) * int32(query[j])
		}
		out[i] = float32(sum) * scales[i]
	}
}
