package cuda

import (
	"fmt"

	"github.com/medley/medley/kernels"
)

// waveletRoom is the samples that a block holds, margins included.
const waveletRoom = 1024

var waveletModule = module{"wavelet.cu", fmt.Sprintf("LEVELS=%d ROOM=%d", kernels.WaveletLevels, waveletRoom)}

func (r *recorder) WaveletShrink(op kernels.WaveletShrink) {
	tiles := ceilDiv(op.X.Cols, waveletRoom-2*kernels.WaveletReach)
	r.launch(waveletModule, "wavelet_shrink", dim{X: op.X.Rows * tiles}, dim{X: blockThreads},
		op.Out, op.X, op.Threshold, op.X.Live, op.X.Rows, op.X.Cols, tiles, kernels.WaveletLow, kernels.WaveletHigh, op.Soft)
}
