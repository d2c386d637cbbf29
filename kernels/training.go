package kernels

// TrainingOps are losses and optimisers.
type TrainingOps interface {
	CrossEntropy(CrossEntropy)
	AdamW(AdamW)
}

// CrossEntropy computes Loss = the sum of -Weights[i] log softmax(Logits[i])[Labels[i]], and its
// gradient. A row whose weight is zero is not read, and its gradient is zero. The host has checked
// that the other labels are in range.
type CrossEntropy struct {
	Loss    Tensor // F32 [1 x 1]
	DLogits Tensor // compute [rows x classes]
	Logits  Tensor // F32 [rows x classes]
	Labels  Tensor // I32 [rows x 1]
	Weights Tensor // F32 [rows x 1]
}

// Check implements [Op].
func (op CrossEntropy) Check() {
	const is = shapes("CrossEntropy")
	rows, classes := op.Logits.Rows, op.Logits.Cols
	is.need("Loss", op.Loss, 1, 1, F32)
	is.need("Logits", op.Logits, rows, classes, F32)
	is.need("DLogits", op.DLogits, rows, classes, F32, BF16)
	is.need("Labels", op.Labels, rows, 1, I32)
	is.need("Weights", op.Weights, rows, 1, F32)
}

// AdamW clips the gradients and updates the weights as PyTorch's clip_grad_norm_ and AdamW do.
// It sets Norm to the gradients' Euclidean norm. If that is zero or not finite, nothing else
// changes. Otherwise, with g = Gradients min(1, MaxNorm / (Norm + 1e-6)),
//
//	Steps    += 1
//	Mean      = Beta1 Mean + (1 - Beta1) g
//	Variance  = Beta2 Variance + (1 - Beta2) g^2
//	Weights  *= 1 - Rate Decay, for the first Decayed of them
//	Weights  -= Rate (Mean / (1 - Beta1^Steps)) / (sqrt(Variance / (1 - Beta2^Steps)) + Epsilon)
//	Rounded   = Weights
type AdamW struct {
	Weights, Gradients Tensor // F32 [1 x n], n a multiple of 4
	Mean, Variance     Tensor // F32 [1 x n]
	Rounded            Tensor // optional, BF16 [1 x n]
	Steps              Tensor // I32 [1 x 1]
	Rate               Tensor // F32 [1 x 1]
	Norm               Tensor // F32 [1 x 1]
	Decayed            int    // a multiple of 4
	AdamSettings
}

// AdamSettings are the constants of an AdamW update.
type AdamSettings struct {
	Beta1, Beta2, Epsilon float64
	Decay                 float64
	MaxNorm               float64 // +Inf turns clipping off
}

// Check implements [Op].
func (op AdamW) Check() {
	const is = shapes("AdamW")
	n := op.Weights.Cols
	is.need("Weights", op.Weights, 1, n, F32)
	is.like("Gradients", op.Gradients, op.Weights)
	is.like("Mean", op.Mean, op.Weights)
	is.like("Variance", op.Variance, op.Weights)
	is.allow("Rounded", op.Rounded, 1, n, BF16)
	is.need("Steps", op.Steps, 1, 1, I32)
	is.need("Rate", op.Rate, 1, 1, F32)
	is.need("Norm", op.Norm, 1, 1, F32)
	is.holds(n%4 == 0 && op.Decayed%4 == 0 && op.Decayed <= n, "%d weights with %d decayed, want multiples of 4", n, op.Decayed)
}
