package cpu

import (
	"sync"
	"sync/atomic"

	"github.com/medley/medley/internal/raw"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/kernels/cpu/internal/topical"
)

const (
	documentsAbreast = 8  // sampled in turn, since one document's draws wait for each other
	documentsInTask  = 32 // a multiple of that
	countShards      = 16 // parts of the counts, by word, with a lock each
)

// sweep is a [kernels.SampleTopics] on the host. A topic has a slot in a row, as [topical.Token] says.
type sweep struct {
	loops                          *topical.Loops
	topics, words, weights, starts []int32
	counts, histogram, slots       []int32
	table, inverses, alpha         []float32 // inverses are those of the topics' totals
	width, bins, unit              int
	key                            *[2]uint32
	site                           uint32
	locks                          [countShards + 1]struct {
		sync.Mutex
		_ [56]byte
	}
}

// sampler is one thread's part in a sweep. It lists its changes to each shard, and last to the
// histogram, and makes them together: that is quicker than an atomic addition for each.
type sampler struct {
	*sweep
	shares, sums []float32
	tokens       [documentsAbreast]topical.Token
	changes      [countShards + 1][]change
}

type change struct{ row, from, to, weight int32 }

func (r *recorder) topicLoops() *topical.Loops {
	if r.simd.Name == "portable Go" {
		return &topical.Portable
	}
	return &topical.Native
}

func (r *recorder) SampleTopics(op kernels.SampleTopics) {
	topics, width := op.Counts.Cols, kernels.TopicWidth(op.Counts.Cols)
	s := &sweep{
		loops: r.topicLoops(), topics: ints(op.Topics), words: ints(op.Words), weights: ints(op.Weights), starts: ints(op.Starts),
		counts: ints(op.Counts), histogram: ints(op.Histogram), slots: make([]int32, topics),
		table: floats(op.Work), inverses: floats(op.Work)[op.Counts.Rows*width:][:topics], alpha: floats(op.Alpha),
		width: width, bins: op.Histogram.Cols, unit: op.Unit, key: (*[2]uint32)(raw.As[uint32](bytesOf(op.Key))), site: op.Site,
	}
	depth := width / kernels.TopicLanes
	for k := range s.slots {
		s.slots[k] = int32(k%depth*kernels.TopicLanes + k/depth)
	}
	r.tabulateCounts(s, op.Counts.Rows, op.Beta)
	samplers, documents := map[*worker]*sampler{}, span{0, len(s.starts) - 1}
	for _, w := range r.pool.workers {
		samplers[w] = &sampler{sweep: s, shares: make([]float32, documentsAbreast*width), sums: make([]float32, width)}
	}
	r.parallel(func() int { return ceilDiv(documents.count, documentsInTask) }, func(w *worker, task int) {
		own, part := samplers[w], documents.piece(task*documentsInTask, documentsInTask)
		for first := part.from; first < part.end(); first += documentsAbreast {
			own.sample(first, min(documentsAbreast, part.end()-first))
		}
		own.flush(task)
	})
}

// tabulateCounts records the making of the table: each word's probability in each topic.
func (r *recorder) tabulateCounts(s *sweep, words int, beta float32) {
	topics := len(s.slots)
	totals, band := make([]atomic.Int64, topics), max(taskFloats/topics, 256)
	bands := func() int { return ceilDiv(words, band) }
	r.pool.reserve(2 * topics)
	r.parallel(bands, func(w *worker, b int) {
		sums := raw.As[int64](raw.Bytes(w.scratch[:2*topics]))
		clear(sums)
		for word := b * band; word < min((b+1)*band, words); word++ {
			for k, n := range s.counts[word*topics:][:len(sums)] {
				sums[k] += int64(n)
			}
		}
		for k, sum := range sums {
			totals[k].Add(sum)
		}
	})
	r.add(func() {
		for k := range totals {
			s.inverses[k] = 1 / (float32(totals[k].Swap(0)) + float32(float32(words)*beta))
		}
	})
	r.parallel(bands, func(_ *worker, b int) {
		slots, inverses := s.slots[:topics], s.inverses[:topics]
		for word := b * band; word < min((b+1)*band, words); word++ {
			row := s.table[word*s.width:][:s.width]
			clear(row)
			for k, n := range s.counts[word*topics:][:topics] {
				row[slots[k]] = (float32(n) + beta) * inverses[k]
			}
		}
	})
}

func (s *sweep) weight(token int32) int32 {
	if s.weights == nil {
		return 1
	}
	return s.weights[token]
}

// reader is a document on its way through a sweep.
type reader struct {
	shares       []float32 // its counts plus Alpha
	at, end      int32
	key          uint32 // of the next draw
	without, own float32
}

// begin counts a document's topics.
func (s *sampler) begin(document int, shares []float32) reader {
	d := reader{shares: shares, at: s.starts[document], end: s.starts[document+1], key: kernels.RowKey(*s.key, s.site, uint32(document))}
	counts := raw.As[int32](raw.Bytes(s.sums))
	clear(counts)
	for i := d.at; i < d.end; i++ {
		counts[s.topics[i]] += s.weight(i)
	}
	for k, slot := range s.slots {
		shares[slot] = float32(counts[k]) + s.alpha[k]
		if s.histogram != nil && counts[k] > 0 {
			bin := min((int(counts[k])+s.unit/2)/s.unit, s.bins-1)
			s.changes[countShards] = append(s.changes[countShards], change{row: int32(k), to: int32(bin)})
		}
	}
	return d
}

// sample takes some documents through the sweep side by side.
func (s *sampler) sample(first, count int) {
	var all [documentsAbreast]reader
	readers := all[:0]
	for j := range count {
		if d := s.begin(first+j, s.shares[j*s.width:][:s.width]); d.at < d.end {
			readers = append(readers, d)
		}
	}
	for len(readers) > 0 {
		for j := range readers {
			s.ask(&readers[j], &s.tokens[j])
		}
		s.loops.Draw(s.tokens[:len(readers)], s.sums)
		for j := len(readers) - 1; j >= 0; j-- {
			if s.move(&readers[j], min(s.tokens[j].Topic, int32(len(s.slots)-1))); readers[j].at == readers[j].end {
				readers[j], readers = readers[len(readers)-1], readers[:len(readers)-1]
			}
		}
	}
}

// ask takes the next token out of the counts. The table is shared, so the change that its absence
// makes there goes into the document's factor.
func (s *sampler) ask(d *reader, token *topical.Token) {
	topic, row := s.topics[d.at], int(s.words[d.at])*s.width
	slot := s.slots[topic]
	d.own = float32(s.weight(d.at))
	d.without = d.shares[slot] - d.own
	p, part := s.table[row+int(slot)], float32(d.own*s.inverses[topic])
	d.shares[slot] = d.without * ((p - part) / (p - float32(p*part)))
	token.Shares, token.Row, token.Next = &d.shares[0], &s.table[row], &s.table[int(s.words[min(d.at+1, d.end-1)])*s.width]
	token.Uniform = float32(int32(kernels.Draw(d.key, 0)>>7)) / (1 << 24)
}

func (s *sampler) move(d *reader, to int32) {
	from, word := s.topics[d.at], s.words[d.at]
	d.shares[s.slots[from]] = d.without
	d.shares[s.slots[to]] += d.own
	// Whether a token moves cannot be predicted, so the change is listed first and dropped after.
	list := &s.changes[uint32(word)%countShards]
	*list = append(*list, change{word, from, to, s.weight(d.at)})
	kept := len(*list)
	if from == to {
		kept--
	}
	*list = (*list)[:kept]
	s.topics[d.at] = to
	d.at, d.key = d.at+1, d.key+kernels.DrawStride
}

// flush makes the listed changes. Tasks start at different shards, so as not to queue.
func (s *sampler) flush(task int) {
	topics := len(s.slots)
	for turn := range s.changes {
		shard := (task + turn) % len(s.changes)
		s.locks[shard].Lock()
		for _, c := range s.changes[shard] {
			if shard == countShards {
				s.histogram[int(c.row)*s.bins+int(c.to)]++
				continue
			}
			s.counts[int(c.row)*topics+int(c.from)] -= c.weight
			s.counts[int(c.row)*topics+int(c.to)] += c.weight
		}
		s.locks[shard].Unlock()
		s.changes[shard] = s.changes[shard][:0]
	}
}
