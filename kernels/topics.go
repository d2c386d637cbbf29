package kernels

import "math"

// TopicOps are the operations of topic models. They work in float32 whatever the compute type is,
// and on the CPU give the same bits with any instruction set.
type TopicOps interface {
	SampleTopics(SampleTopics)
	FitMixtures(FitMixtures)
	UpdateTopics(UpdateTopics)
}

const (
	// MaxTopics is the most topics that the operations take.
	MaxTopics = 2048
	// TopicLanes is the number of partial sums over topics, on every back end.
	TopicLanes = 8
	// LeastShare is the floor of both factors of a topic's weight, which keeps their product normal.
	LeastShare = 1e-15
)

// TopicWidth is the number of columns in a table with a column for each topic.
func TopicWidth(topics int) int { return (topics + TopicLanes - 1) / TopicLanes * TopicLanes }

// SamplingWork describes the working space of [SampleTopics]. What it holds is the back end's business.
func SamplingWork(words, topics int) Tensor {
	return Tensor{DType: F32, Rows: words + 3, Cols: (topics + 31) &^ 31}
}

// SampleTopics is one sweep of collapsed Gibbs sampling. Documents are independent within it: each
// sees its own counts n as they change, and the words' counts N as they were when the sweep began.
// Token i of document d, with word w and weight c, is taken out of both, and then
//
//	p[k]      = (n[k] + Alpha[k]) (N[w, k] + Beta) / (sum over v of N[v, k] + Beta)
//	u         = (Draw(RowKey(Key, Site, d), i) >> 7) / 2^24
//	its topic = the first k at which the running sum of p exceeds u times the whole sum
//
// Counts follows the moves. Before its first token, each document adds one to
// Histogram[k, min(round(n[k] / Unit), bins - 1)] for each k with n[k] > 0.
//
// Weights are whole numbers, so that counts do not depend on the order of their sums. The sums of p
// have one order everywhere: all back ends give the same topics. Documents of like length should be
// neighbours, the longest first.
type SampleTopics struct {
	Topics    Tensor // I32 [tokens x 1]
	Counts    Tensor // I32 [words x topics]: the weight of each word's tokens in each topic
	Histogram Tensor // optional, I32 [topics x bins]
	Work      Tensor // a [SamplingWork]
	Starts    Tensor // I32 [documents + 1 x 1]
	Words     Tensor // I32 [tokens x 1]
	Weights   Tensor // optional, I32 [tokens x 1]; none means ones
	Alpha     Tensor // F32 [1 x topics]
	Key       Tensor // I32 [1 x 2]
	Beta      float32
	Unit      int
	Site      uint32
}

// Check implements [Op].
func (op SampleTopics) Check() {
	const is = shapes("SampleTopics")
	words, topics := op.Counts.Rows, op.Counts.Cols
	is.holds(topics >= 1 && topics <= MaxTopics, "there are %d topics", topics)
	is.holds(op.Beta > 0 && op.Unit > 0, "Beta is %v and Unit is %d", op.Beta, op.Unit)
	is.need("Words", op.Words, op.Words.Rows, 1, I32)
	is.like("Topics", op.Topics, op.Words)
	is.allowLike("Weights", op.Weights, op.Words)
	is.need("Counts", op.Counts, words, topics, I32)
	is.allow("Histogram", op.Histogram, topics, op.Histogram.Cols, I32)
	is.like("Work", op.Work, SamplingWork(words, topics))
	is.need("Starts", op.Starts, max(op.Starts.Rows, 2), 1, I32)
	is.need("Alpha", op.Alpha, 1, topics, F32)
	is.need("Key", op.Key, 1, 2, I32)
}

// FitMixtures finds each document's mixture of fixed topics. Starting from e = 1, it repeats, over
// the document's entries i,
//
//	Ratios[i] = Amounts[i] / (e . Table[Words[i]])
//	Mixture   = Alpha + e (sum over i of Ratios[i] Table[Words[i]])
//	e         = max(f(Mixture), LeastShare)
//
// Rounds times, or until the mean change of Mixture is below Tolerance. Shares is the e of the last
// round. f is exp(digamma) if Variational, which makes this the E step of variational LDA. Otherwise
// it is the identity, and with Alpha = 0 this is the E step of PLSA.
type FitMixtures struct {
	Mixtures    Tensor // F32 [documents x width], with zeros past the topics
	Shares      Tensor // optional, the same
	Ratios      Tensor // F32 [entries x 1]; those past the last start are left alone
	Starts      Tensor // I32 [documents + 1 x 1]
	Words       Tensor // I32 [entries x 1]
	Amounts     Tensor // F32 [entries x 1]
	Table       Tensor // F32 [words x width]: at least LeastShare, with zeros past the topics
	Alpha       Tensor // F32 [1 x topics]
	Rounds      int
	Tolerance   float32
	Variational bool
}

// Check implements [Op].
func (op FitMixtures) Check() {
	const is = shapes("FitMixtures")
	topics := op.Alpha.Cols
	is.holds(topics >= 1 && topics <= MaxTopics && op.Rounds > 0, "there are %d topics and %d rounds", topics, op.Rounds)
	is.need("Alpha", op.Alpha, 1, topics, F32)
	is.need("Mixtures", op.Mixtures, op.Mixtures.Rows, TopicWidth(topics), F32)
	is.allowLike("Shares", op.Shares, op.Mixtures)
	is.need("Starts", op.Starts, op.Mixtures.Rows+1, 1, I32)
	is.need("Words", op.Words, op.Words.Rows, 1, I32)
	is.need("Amounts", op.Amounts, op.Words.Rows, 1, F32)
	is.like("Ratios", op.Ratios, op.Amounts)
	is.need("Table", op.Table, op.Table.Rows, TopicWidth(topics), F32)
}

// UpdateTopics is the M step after [FitMixtures]. Over the places j from Starts[w] to Starts[w + 1],
// which list word w's entries and their documents,
//
//	Expected[w] = Table[w] (sum over j of Ratios[Entries[j]] Shares[Documents[j]])
//	Table[w, k] = max(f(Expected[w, k] + Beta) / f(sum over v of Expected[v, k] + Beta), LeastShare)
//
// with the same f, whose result is no less than LeastShare.
type UpdateTopics struct {
	Expected, Table    Tensor // F32 [words x width], with zeros past the topics
	Starts             Tensor // I32 [words + 1 x 1]
	Entries, Documents Tensor // I32 [entries x 1]
	Ratios             Tensor // F32 [entries x 1]
	Shares             Tensor // F32 [documents x width]
	Topics             int
	Beta               float32
	Variational        bool
}

// Check implements [Op].
func (op UpdateTopics) Check() {
	const is = shapes("UpdateTopics")
	is.holds(op.Topics >= 1 && op.Topics <= MaxTopics, "there are %d topics", op.Topics)
	is.need("Table", op.Table, op.Table.Rows, TopicWidth(op.Topics), F32)
	is.like("Expected", op.Expected, op.Table)
	is.need("Starts", op.Starts, op.Table.Rows+1, 1, I32)
	is.need("Entries", op.Entries, op.Entries.Rows, 1, I32)
	is.like("Documents", op.Documents, op.Entries)
	is.need("Ratios", op.Ratios, op.Entries.Rows, 1, F32)
	is.need("Shares", op.Shares, op.Shares.Rows, op.Table.Cols, F32)
}

// ExpDigamma returns exp(digamma(x)), to seven digits where that is above LeastShare. A small x is
// first raised by four, where the series about x - 1/2 holds.
func ExpDigamma(x float64) float64 {
	if x < 1.0/36 {
		return 0
	}
	factor := 1.0
	if x < 4 {
		outer, inner := x*(x+3), (x+1)*(x+2)
		factor, x = math.Exp(-(2*x+3)*(outer+inner)/(outer*inner)), x+4
	}
	y := 1 / (x - 0.5)
	return factor * (x - 0.5 + y*(1.0/24+y*y*(-37.0/5760+y*y*(10313.0/2903040))))
}
