package report

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/internal/parallel"
	"github.com/medley/medley/models/internal/lsatree"
	"github.com/medley/medley/models/lda"
	"github.com/medley/medley/nn/cluster"
	"github.com/medley/medley/progress"
)

// ErrNoPairs says that there is nothing to learn from, or to score.
var ErrNoPairs = errors.New("no record has words in both its input and its report")

const (
	inputRank    = 200
	sentenceRank = 64
	mostClusters = 50
	mostTopics   = 50
	sweeps       = 200
)

// Train learns from pairs of an input and a report. It passes over those that lack either, and stops
// at a bad record.
func Train(ctx context.Context, device *engine.Device, pairs iter.Seq2[Record, error], options Options) (*Model, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	var records []Record
	hash := sha256.New()
	for r, err := range complete(pairs, options.Report) {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return nil, err
		}
		records = append(records, r)
		_, _ = fmt.Fprintf(hash, "%q%q", r.Input, r.Report)
	}
	options.Arch, options.Kind = cmp.Or(options.Arch, Tree), cmp.Or(options.Kind, kindOf(records))
	options.Report.Notef("learning from %d reports, whose inputs are %s", len(records), options.Kind)
	m := &Model{manifest: manifest.Manifest[Options]{Task: Task, Settings: options, DataHash: hex.EncodeToString(hash.Sum(nil))}, vocabulary: &terms.Vocabulary{}}
	if err := m.fit(ctx, device, records); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// complete leaves out the records that lack an input or a report, and ends with an error if all do.
func complete(records iter.Seq2[Record, error], report progress.Reporter) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		all, kept := 0, 0
		for r, err := range records {
			if all++; err == nil && !r.paired() {
				continue
			}
			if kept++; !yield(r, cmp.Or(err, r.check())) {
				return
			}
		}
		if kept == 0 {
			yield(Record{}, ErrNoPairs)
		} else if kept < all {
			report.Notef("left out %d of %d records, which lack an input or a report", all-kept, all)
		}
	}
}

func (m *Model) fit(ctx context.Context, device *engine.Device, records []Record) error {
	o := m.Options()
	literals, err := m.read(ctx, records)
	if err != nil {
		return err
	}
	m.weighTerms()
	weights, weigher := &terms.Matrix{Cols: len(m.idf)}, &lsatree.Weigher{IDF: m.idf, Plain: o.Arch == Keywords}
	for _, l := range literals {
		l.appendTo(weights, weigher)
	}
	if len(weights.Values) == 0 {
		return ErrNoPairs
	}
	if o.Arch == Keywords {
		for i := range records {
			m.toTFIDF(weights.Row(i))
		}
		m.postings = *weights.Transpose()
		return m.ready(device)
	}
	o.Report.Update(progress.Update{Stage: "fitting the latent space"})
	space, _, err := lsatree.Fit(ctx, device, weights, m.vocabulary, inputRank, o.Seed)
	if err != nil {
		return err
	}
	m.space = *space
	if err = m.space.EmbedAll(ctx, device, weights, o.Report, m.points.Append); err == nil {
		err = m.clusterSentences(ctx, device)
	}
	if err == nil && o.has(Topics) {
		err = m.fitTopics(ctx, device, literals)
	}
	if err != nil {
		return err
	}
	return m.ready(device)
}

// read files the reports' sentences, learns the customs, and returns the inputs' literal layers.
func (m *Model) read(ctx context.Context, records []Record) ([]literal, error) {
	const atOnce = 1024
	o, numbers := m.Options(), map[string]int{}
	sources, targets, literals := make([][]statement, len(records)), make([][]statement, len(records)), make([]literal, len(records))
	mentions := make([][]mention, atOnce)
	for first := 0; first < len(records); first += atOnce {
		block := records[first:min(first+atOnce, len(records))]
		err := parallel.Try(ctx, len(block), func(i int) error {
			text := o.asText(block[i])
			mentions[i] = assess(text)
			sources[first+i], targets[first+i] = statementsOf(text, mentions[i]), parse(block[i].Report)
			return nil
		})
		if err != nil {
			return nil, err
		}
		for i, r := range block {
			l := o.describe(o.asText(r), mentions[i], func(t terms.Token) (int32, bool) { return m.vocabulary.Add(t), true })
			m.vocabulary.Count(append(l.words(), l.others...))
			literals[first+i] = l
			e := entry{ID: r.ID}
			for _, s := range targets[first+i] {
				if _, met := numbers[s.text]; !met {
					numbers[s.text], m.Sentences = len(m.Sentences), append(m.Sentences, filed{Text: s.text, Report: len(m.Reports)})
				}
				e.Sentences = append(e.Sentences, numbers[s.text])
			}
			m.Reports = append(m.Reports, e)
		}
		o.Report.Update(progress.Update{Stage: "reading", Done: int64(len(m.Reports)), Total: int64(len(records)), Unit: "reports"})
	}
	m.Customs = learnCustoms(sources, targets)
	return literals, nil
}

func (m *Model) toTFIDF(ids []int32, weights []float32) {
	for k, id := range ids {
		weights[k] *= m.idf[id]
	}
	lsatree.Normalize(weights)
}

// clusterSentences makes the middle layer: K-medoids of the sentences, in a latent space of their own.
func (m *Model) clusterSentences(ctx context.Context, device *engine.Device) error {
	o, v := m.Options(), &terms.Vocabulary{Options: terms.Options{StopWords: true, Numbers: true}}
	var counts terms.Matrix
	for _, s := range m.Sentences {
		counts.AppendCounts(v.Learn(nil, s.Text))
	}
	space, rank, err := lsatree.Fit(ctx, device, &counts, v, sentenceRank, o.Seed)
	if err != nil {
		return err
	}
	points := make([]float32, 0, len(m.Sentences)*rank)
	err = space.EmbedAll(ctx, device, &counts, progress.Reporter{}, func(point []float32) {
		lsatree.Normalize(point)
		points = append(points, point[:rank]...)
	})
	if err != nil {
		return err
	}
	r, medoids, err := cluster.Medoids(ctx, device, points, rank, cluster.Options{Clusters: min(mostClusters, len(m.Sentences)), Seed: o.Seed})
	if err != nil {
		return err
	}
	for i, nearest := range r.Nearest {
		m.Sentences[i].Cluster = int(nearest)
	}
	for _, medoid := range medoids {
		m.Clusters = append(m.Clusters, contentCluster{Medoid: medoid})
	}
	uses := make([]float64, len(medoids))
	for _, e := range m.Reports {
		for n, s := range e.Sentences {
			c := m.Sentences[s].Cluster
			uses[c]++
			m.Clusters[c].Position += (position(n, len(e.Sentences)) - m.Clusters[c].Position) / uses[c]
		}
	}
	return nil
}

func position(n, count int) float64 { return (float64(n) + 0.5) / float64(count) }

// fitTopics samples topics over each input's words together with its report's content clusters, weighted
// by IDF. An input's words alone then tell which clusters its report is likely to have.
func (m *Model) fitTopics(ctx context.Context, device *engine.Device, literals []literal) error {
	m.topicOf = slices.Repeat([]int32{-1}, m.vocabulary.Len())
	words := int32(0)
	var inputs, joint terms.Matrix
	for _, l := range literals {
		for _, id := range l.words() {
			if m.topicOf[id] < 0 {
				m.topicOf[id], words = words, words+1
			}
		}
	}
	for i, l := range literals {
		ids := m.topicWords(l)
		inputs.AppendCounts(ids)
		for _, s := range m.Reports[i].Sentences {
			ids = append(ids, words+int32(m.Sentences[s].Cluster))
		}
		joint.AppendCounts(ids)
	}
	joint.Cols = int(words) + len(m.Clusters)
	settings := lda.Settings{Topics: min(mostTopics, len(literals)), Sweeps: sweeps, Seed: m.Options().Seed}
	topics, err := lda.Fit(ctx, device, &joint, lda.Options{Settings: settings, Weights: lda.IDF(&joint), Report: m.Options().Report})
	if err != nil {
		return err
	}
	m.topics = topics
	mixtures, err := topics.Infer(ctx, &inputs)
	for _, mixture := range mixtures {
		m.mixtures = append(m.mixtures, roots(mixture)...)
	}
	return err
}

func (m *Model) topicWords(l literal) (words []int32) {
	for _, id := range l.words() {
		if m.topicOf[id] >= 0 {
			words = append(words, m.topicOf[id])
		}
	}
	return words
}

// roots turn a mixture into a direction, whose dot product with another is their Bhattacharyya coefficient.
func roots(mixture []float32) []float32 {
	direction := make([]float32, len(mixture))
	for k, share := range mixture {
		direction[k] = float32(math.Sqrt(float64(share)))
	}
	return direction
}
