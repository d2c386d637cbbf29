package kernels

// StatisticsOps are the heavy parts of a principal component analysis, whatever the compute type is.
// The passes over a tall matrix centre each row as they read it, and the eigenproblem is in float64.
type StatisticsOps interface {
	Scatter(Scatter)
	Project(Project)
	StartReduction(StartReduction)
	Reduce(Reduce)
	Reflect(Reflect)
}

// Scatter adds up the first two moments of the rows about Centre. With y = X[i] - Centre,
//
//	Totals[0] += y
//	Totals[1] += y^2
//	Products  += y' y, on and below the diagonal
//
// Sums over stretches of rows are float32, and are added together in float64.
type Scatter struct {
	Products Tensor // F64 [cols x cols]
	Totals   Tensor // F64 [2 x cols]
	X        Tensor // F32 [rows x cols]
	Centre   Tensor // F32 [1 x cols]
}

// Check implements [Op].
func (op Scatter) Check() {
	const is = shapes("Scatter")
	cols := op.X.Cols
	is.need("X", op.X, op.X.Rows, cols, F32)
	is.need("Products", op.Products, cols, cols, F64)
	is.need("Totals", op.Totals, 2, cols, F64)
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

// ReductionWork describes the working space for reducing a symmetric n x n matrix. What it holds is
// the back end's business.
func ReductionWork(n int) Tensor { return Tensor{DType: F64, Rows: n + 9, Cols: n} }

func (op shapes) work(t Tensor) { op.need("Work", t, ReductionWork(t.Cols).Rows, t.Cols, F64) }

// StartReduction puts into Work the symmetric matrix that has, for j <= i,
//
//	A[i, j] = (Products[i, j] - Offsets[i] Offsets[j]) Factors[i] Factors[j]
//
// The factors must leave no element much larger than one.
type StartReduction struct {
	Work             Tensor // a [ReductionWork]
	Products         Tensor // F64 [n x n]
	Offsets, Factors Tensor // F64 [1 x n]
}

// Check implements [Op].
func (op StartReduction) Check() {
	const is = shapes("StartReduction")
	n := op.Work.Cols
	is.work(op.Work)
	is.need("Products", op.Products, n, n, F64)
	is.need("Offsets", op.Offsets, 1, n, F64)
	is.need("Factors", op.Factors, 1, n, F64)
}

// Reduce takes Work's matrix towards tridiagonal form, by the rows m = From, From - 1 and so on, as
// far as Steps of them or row 0. All rows must be taken in turn, from n - 1. With x = A[m, :m],
//
//	Tridiagonal[0, m] = A[m, m]
//	Tridiagonal[1, m] = -sign(x[m - 1]) |x|, or zero if |x| < 1e-100
//	A = H A H, where the reflection H turns x into that multiple of axis m - 1
type Reduce struct {
	Tridiagonal Tensor // F64 [2 x n]
	Work        Tensor
	From        Tensor // I32 [1 x 1]
	Steps       int
}

// Check implements [Op].
func (op Reduce) Check() {
	const is = shapes("Reduce")
	is.work(op.Work)
	is.need("Tridiagonal", op.Tridiagonal, 2, op.Work.Cols, F64)
	is.need("From", op.From, 1, 1, I32)
}

// Reflect applies a finished reduction's reflections, the last one first, to each row of Vectors.
// That turns eigenvectors of the tridiagonal matrix into those of A.
type Reflect struct {
	Vectors Tensor // F64 [count x n]
	Work    Tensor
}

// Check implements [Op].
func (op Reflect) Check() {
	const is = shapes("Reflect")
	is.work(op.Work)
	is.need("Vectors", op.Vectors, op.Vectors.Rows, op.Work.Cols, F64)
}
