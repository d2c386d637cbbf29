package kernels

// TranslationOps train and query the graph embeddings TransE, TransH and TransR. They compute in
// float32 whatever the device's compute type.
type TranslationOps interface {
	TranslationStep(TranslationStep)
	RankLinks(RankLinks)
}

// Projection is how a relation r sees an entity's row e, written P(e) below.
type Projection uint8

// The projections.
const (
	Unprojected Projection = iota // TransE: e
	OntoPlane                     // TransH: e - (e . n[r]) n[r], for a unit row n[r]
	ByMatrix                      // TransR: e M[r]
)

// The limits of the translation operations.
const (
	MaxTranslationWidth = 512
	MaxNegatives        = 256
)

// Translation is a model in which the triple (h, r, t) has the distance |P(h) + move[r] - P(t)|.
type Translation struct {
	// Weights has a row for each entity, then each relation's move, and then each relation's n or
	// the rows of its M.
	Weights             Tensor // F32 [Rows() x width]
	Entities, Relations int
	Projection          Projection
	Euclidean           bool // the distance is the L2 norm, and not the L1 norm
}

// MoveRow returns the row of a relation's move.
func (m Translation) MoveRow(relation int) int { return m.Entities + relation }

// ProjectionRows returns how many rows each relation's projection has.
func (m Translation) ProjectionRows() int {
	return [...]int{OntoPlane: 1, ByMatrix: m.Weights.Cols}[m.Projection]
}

// ProjectionRow returns the first of them.
func (m Translation) ProjectionRow(relation int) int {
	return m.Entities + m.Relations + relation*m.ProjectionRows()
}

// Rows returns the number of rows that Weights must have.
func (m Translation) Rows() int { return m.ProjectionRow(m.Relations) }

func (m Translation) check(op shapes) {
	op.need("Weights", m.Weights, m.Rows(), m.Weights.Cols, F32)
	op.holds(m.Weights.Cols <= MaxTranslationWidth && m.Entities < 1<<30, "%d entities of width %d are too many", m.Entities, m.Weights.Cols)
}

// The constants of [TranslationStep].
const (
	SparseBeta1      = 0.9
	SparseBeta2      = 0.999
	SparseEpsilon    = 1e-4
	NegligibleWeight = 1.0 / (1 << 12)
)

// TranslationStep draws a batch, corrupts it, and takes one step of sparse Adam.
//
// Slot i of the batch holds the triple [TripleOfSlot] and the negatives [Corruption], less those
// that Known holds. With d the triple's distance, and v[k] = Margin + d - the distance of negative k,
//
//	Losses[i] = the sum of max(v[k], 0) / Negatives,                 if Sharpness is 0
//	Losses[i] = ln(1 + the sum of exp(Sharpness v[k])) / Sharpness,  otherwise
//
// Let g be the gradient of the sum of Losses, without the negatives along whose v a loss has a slope
// under NegligibleWeight. Only the rows of the batch's entities and relations change. The entities'
// and each n are unit rows.
//
//	g        -= (g . Weights) Weights, in a unit row
//	Mean      = SparseBeta1 Mean + (1 - SparseBeta1) g
//	Variance  = SparseBeta2 Variance + (1 - SparseBeta2) g^2
//	Weights  -= Rate Mean / (sqrt(Variance) + SparseEpsilon), times MatrixRate in a row of M
//	Weights  /= |Weights|, in a unit row
//
// A back end may sum g in fixed point, with 28 bits less those of the batch's size after the point.
type TranslationStep struct {
	Translation
	Mean, Variance Tensor // like Weights
	Sums           Tensor // like Weights; zeros before and after
	Losses         Tensor // F32 [batch x 1], with no more rows than Triples
	Triples        Tensor // I32 [triples x 3]: head, relation and tail, sorted by relation
	Known          Tensor // I32 [1 x a power of two], a Bloom filter; see [KnownBits]
	Clock          Tensor // I32 [1 x 3]: the seed, the epoch, and the step within the epoch
	Rate           Tensor // F32 [1 x 1], with Adam's correction for bias in it
	Drawn          Tensor // I32 [1 x DrawnWords()], scratch
	Projected      Tensor // F32 [batch (2 + Negatives) x width], scratch for ByMatrix only
	Negatives      int
	TranslationSettings
}

// TranslationSettings are the constants of a [TranslationStep].
type TranslationSettings struct {
	Margin, Sharpness float32
	MatrixRate        float32
}

// DrawnWords returns the size of Drawn.
func (op TranslationStep) DrawnWords() int {
	return op.Losses.Rows*(2+op.Negatives) + op.Relations + 1 + op.Entities
}

// Check implements [Op].
func (op TranslationStep) Check() {
	const is = shapes("TranslationStep")
	op.check(is)
	batch, words := op.Losses.Rows, op.Known.Cols
	is.like("Mean", op.Mean, op.Weights)
	is.like("Variance", op.Variance, op.Weights)
	is.like("Sums", op.Sums, op.Weights)
	is.need("Losses", op.Losses, batch, 1, F32)
	is.need("Triples", op.Triples, op.Triples.Rows, 3, I32)
	is.need("Known", op.Known, 1, words, I32)
	is.need("Clock", op.Clock, 1, 3, I32)
	is.need("Rate", op.Rate, 1, 1, F32)
	is.need("Drawn", op.Drawn, 1, op.DrawnWords(), I32)
	if op.Projection == ByMatrix {
		is.need("Projected", op.Projected, batch*(2+op.Negatives), op.Weights.Cols, F32)
	}
	is.holds(batch > 0 && batch <= op.Triples.Rows && words&(words-1) == 0, "a batch of %d from %d triples, with a filter of %d words", batch, op.Triples.Rows, words)
	is.holds(op.Negatives > 0 && op.Negatives <= MaxNegatives, "%d negatives", op.Negatives)
}

// TripleOfSlot returns the triple that a slot of the batch holds. Each slot owns an equal stretch
// of the triples, and walks round it from a place that is random in each epoch. So an epoch meets
// every triple with no shuffle, and a batch comes sorted by relation.
func TripleOfSlot(clock *[3]uint32, slot, batch, triples int) int {
	from, to := slot*triples/batch, (slot+1)*triples/batch
	return from + int((Draw(RowKey([2]uint32(clock[:2]), 0, uint32(slot)), 0)+clock[2])%uint32(to-from))
}

// GroupSlots returns how many neighbouring slots are corrupted in the same ways. Sharing lets many
// negatives cost little memory traffic, and still leaves a batch at least one draw for each slot.
func GroupSlots(negatives int) int { return (negatives + 1) / 2 }

// CorruptionKey returns the key of the negatives of the slots whose number over [GroupSlots] is group.
func CorruptionKey(clock *[3]uint32, group int) uint32 {
	return RowKey([2]uint32(clock[:2]), 1+clock[2], uint32(group))
}

// Corruption returns the entity of a group's negative k, and 1 if it replaces the head or 0 for the tail.
func Corruption(key uint32, k, entities int) (entity, side int32) {
	return int32(uint64(Draw(key, uint32(2*k))) * uint64(entities) >> 31), int32(Draw(key, uint32(2*k+1)) & 1)
}

// KnownBits returns the bits that stand for a triple in a Bloom filter of that many words.
func KnownBits(head, relation, tail int32, words int) (word int, bits uint32) {
	hash := mix(mix(mix(uint32(relation)+DrawStride)+uint32(head)) + uint32(tail))
	picks := mix(hash + uint32(head))
	return int(hash) & (words - 1), 1<<(picks&31) | 1<<(picks>>5&31) | 1<<(picks>>10&31)
}

// The columns of [RankLinks.Queries].
const (
	LinkAnchor    = iota // the entity that is given
	LinkWantsHead        // 1 if the anchor is the tail, and 0 if it is the head
	LinkAnswer           // the entity to rank
	LinkKnownFrom        // the query's stretch of Known
	LinkKnownTo
	LinkColumns
)

// RankLinks completes triples of one relation. The candidates of a query are the entities outside
// its stretch of Known, and each has the distance of the triple that it completes.
//
//	Counts[q]    = how many candidates but the answer are nearer than it, and how many as near
//	Best[q]      = the nearest candidates in order, the lower first among equals; -1 past the last
//	Distances[q] = their distances; 0 past the last
type RankLinks struct {
	Translation
	Counts    Tensor // optional, I32 [queries x 2]
	Best      Tensor // optional, I32 [queries x top]
	Distances Tensor // with Best, F32 [queries x top]
	Relation  Tensor // I32 [1 x 1]
	Queries   Tensor // I32 [queries x LinkColumns], which may have a live count
	Known     Tensor // I32 [any x 1], entities
	Projected Tensor // F32 [entities x width], scratch unless Unprojected
	Scratch   Tensor // F32 [queries x entities]
}

// Check implements [Op].
func (op RankLinks) Check() {
	const is = shapes("RankLinks")
	op.check(is)
	queries := op.Queries.Rows
	is.allow("Counts", op.Counts, queries, 2, I32)
	if op.Best.Present() {
		is.need("Best", op.Best, queries, op.Best.Cols, I32)
		is.need("Distances", op.Distances, queries, op.Best.Cols, F32)
	}
	is.need("Relation", op.Relation, 1, 1, I32)
	is.need("Queries", op.Queries, queries, LinkColumns, I32)
	is.need("Known", op.Known, op.Known.Rows, 1, I32)
	is.need("Scratch", op.Scratch, queries, op.Entities, F32)
	if op.Projection != Unprojected {
		is.need("Projected", op.Projected, op.Entities, op.Weights.Cols, F32)
	}
}
