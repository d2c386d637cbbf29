package kernels

// StatisticsOps are the passes of a principal component analysis over a tall matrix. They centre
// each row as they read it, and keep float32's accuracy whatever the compute type is.
type StatisticsOps interface {
	Scatter(Scatter)
	Project(Project)
}

// Scatter adds up the first two moments of the rows about Centre. With y = X[i] - Centre,
//
//	Totals   += y
//	Products += y' y, on and below the diagonal
//
// Sums over stretches of rows are float32, and are added together in float64.
type Scatter struct {
	Products Tensor // F64 [cols x cols]
	Totals   Tensor // F64 [1 x cols]
	X        Tensor // F32 [rows x cols]
	Centre   Tensor // F32 [1 x cols]
}

// Check implements [Op].
func (op Scatter) Check() {
	const is = shapes("Scatter")
	cols := op.X.Cols
	is.need("X", op.X, op.X.Rows, cols, F32)
	is.need("Products", op.Products, cols, cols, F64)
	is.need("Totals", op.Totals, 1, cols, F64)
	is.need("Centre", op.Centre, 1, cols, F32)
}

// Project computes Out[i] = (X[i] - Centre) Axes' + Bias. As with [MatMul.ConstantB], a back end
// may keep a rearranged copy of Axes.
type Project struct {
	Out    Tensor // F32 [rows x count]
	X      Tensor // F32 [rows x cols]
	Axes   Tensor // F32 [count x cols]
	Centre Tensor // optional, F32 [1 x cols]
	Bias   Tensor // optional, F32 [1 x count]
}

// Check implements [Op].
func (op Project) Check() {
	const is = shapes("Project")
	is.need("X", op.X, op.X.Rows, op.X.Cols, F32)
	is.need("Out", op.Out, op.X.Rows, op.Axes.Rows, F32)
	is.holds(op.Out.Live == op.X.Live, "Out has another live count than X")
	is.need("Axes", op.Axes, op.Out.Cols, op.X.Cols, F32)
	is.allow("Centre", op.Centre, 1, op.X.Cols, F32)
	is.allow("Bias", op.Bias, 1, op.Out.Cols, F32)
}
