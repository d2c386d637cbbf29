package lda

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/medley/medley/data"
	"github.com/medley/medley/progress"
)

// topWords is how many words stand for a topic.
const topWords = 10

// Topic describes one topic.
type Topic struct {
	Topic int     `json:"topic"`
	Size  float64 `json:"size"` // its share of the training tokens
	// Coherence is the mean, over pairs of Words, of their normalised pointwise mutual information in
	// the scored documents: from -1, for never together, to 1, for never apart.
	Coherence     float64   `json:"coherence"`
	Words         []string  `json:"words"`
	Probabilities []float32 `json:"probabilities"`
}

// Scores say how well topics fit some documents.
type Scores struct {
	// Perplexity is by document completion: the first, third and so on of a document's known words
	// give its mixture, and the others are scored.
	Perplexity float64 `json:"perplexity"`
	Coherence  float64 `json:"coherence"` // the mean of the topics that have two words or more
	Documents  int     `json:"documents"` // with a known word
	Tokens     int     `json:"tokens"`    // that were scored
	Topics     []Topic `json:"topics"`
}

// WriteTable writes a row for each topic, and the totals.
func (s *Scores) WriteTable(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "topic\tsize\tcoherence\twords")
	for _, t := range s.Topics {
		fmt.Fprintf(table, "%d\t%.4f\t%.4f\t%s\n", t.Topic, t.Size, t.Coherence, strings.Join(t.Words, " "))
	}
	fmt.Fprintf(table, "\ncoherence %.4f in %d documents; perplexity %.1f on %d tokens\n", s.Coherence, s.Documents, s.Perplexity, s.Tokens)
	return table.Flush()
}

// Evaluate scores the topics on documents, which for a fair perplexity must not have trained them.
func (m *TextModel) Evaluate(ctx context.Context, documents iter.Seq2[data.Document, error], report progress.Reporter) (*Scores, error) {
	type completion struct {
		text          string
		ids           []int32
		logLikelihood float64
	}
	tokensPerWeight := m.tokensPerWeight()
	completions := Reader[*completion, *completion]{
		Size: func(c *completion) int { return len(c.text) },
		Encode: func(c *completion) *Bag {
			var seen []int32
			c.ids = m.Vocabulary.Encode(nil, c.text)
			for i := 0; i < len(c.ids); i += 2 {
				seen = append(seen, c.ids[i])
			}
			return BagOf(seen)
		},
		Decode: func(c *completion, bag *Bag) (*completion, error) {
			for i := 1; i < len(c.ids); i += 2 {
				c.logLikelihood += math.Log(m.chance(c.ids[i], bag.Mixture, tokensPerWeight))
			}
			return c, nil
		},
	}.Run(ctx, m.Model, func(yield func(*completion, error) bool) {
		for doc, err := range documents {
			if !yield(&completion{text: doc.Text}, err) {
				return
			}
		}
	})
	tally, logLikelihood, tokens := m.newTally(), 0.0, 0
	for c, err := range completions {
		if err != nil {
			return nil, err
		}
		tally.add(c.ids)
		logLikelihood, tokens = logLikelihood+c.logLikelihood, tokens+len(c.ids)/2
		report.Update(progress.Update{Stage: "scoring", Done: int64(tally.documents), Unit: "documents"})
	}
	if tokens == 0 {
		return nil, errors.New("no document has two words that the model knows, so there is nothing to score")
	}
	scores := tally.scores()
	scores.Perplexity, scores.Tokens = math.Exp(-logLikelihood/float64(tokens)), tokens
	return scores, nil
}

func (m *Model) weight(word int32) float64 {
	if m.Weights == nil {
		return 1
	}
	return float64(m.Weights[word])
}

// tokensPerWeight returns how many tokens a unit of each topic's weight stands for.
func (m *Model) tokensPerWeight() []float64 {
	tokens := make([]float64, m.Topics)
	for word := range int32(m.Words()) {
		for k := range tokens {
			tokens[k] += m.Probability(word, k) / m.weight(word)
		}
	}
	return tokens
}

// chance is the probability that a token is the word. It undoes the weights, so that models with and
// without them can be compared.
func (m *Model) chance(word int32, mixture []float32, tokensPerWeight []float64) float64 {
	var own, all float64
	for k, share := range mixture {
		own, all = own+float64(share)*m.Probability(word, k), all+float64(share)*tokensPerWeight[k]
	}
	return own / m.weight(word) / all
}

// tally counts the documents in which the top words of each topic meet.
type tally struct {
	model     *TextModel
	tops      [][]int32
	places    [][][2]int // for each word: its topics, and its rank in each
	together  [][topWords][topWords]int
	present   []uint16 // for each topic, the ranks that the current document has
	documents int
}

func (m *TextModel) newTally() *tally {
	t := &tally{model: m, places: make([][][2]int, m.Words()), together: make([][topWords][topWords]int, m.Topics), present: make([]uint16, m.Topics)}
	for k := range m.Topics {
		t.tops = append(t.tops, m.TopWords(k, topWords))
		for rank, word := range t.tops[k] {
			t.places[word] = append(t.places[word], [2]int{k, rank})
		}
	}
	return t
}

func (t *tally) add(words []int32) {
	t.documents += min(len(words), 1)
	clear(t.present)
	for _, word := range words {
		for _, place := range t.places[word] {
			k, rank := place[0], place[1]
			if t.present[k]>>rank&1 == 1 {
				break
			}
			t.present[k] |= 1 << rank
			for other := range topWords {
				t.together[k][max(rank, other)][min(rank, other)] += int(t.present[k] >> other & 1)
			}
		}
	}
}

func (t *tally) scores() *Scores {
	s, scored := &Scores{Documents: t.documents}, 0
	for k, top := range t.tops {
		topic := Topic{Topic: k, Size: t.model.Size(k), Words: t.model.spell(top), Probabilities: []float32{}}
		for i, word := range top {
			topic.Probabilities = append(topic.Probabilities, float32(t.model.Probability(word, k)))
			for j := range i {
				topic.Coherence += npmi(t.together[k][i][j], t.together[k][i][i], t.together[k][j][j], t.documents) / float64(len(top)*(len(top)-1)/2)
			}
		}
		if s.Topics = append(s.Topics, topic); len(top) > 1 {
			s.Coherence, scored = s.Coherence+topic.Coherence, scored+1
		}
	}
	s.Coherence /= float64(max(scored, 1))
	return s
}

func npmi(both, first, second, all int) float64 {
	switch both {
	case 0:
		return -1
	case all:
		return 1
	}
	return math.Log(float64(both)*float64(all)/(float64(first)*float64(second))) / math.Log(float64(all)/float64(both))
}
