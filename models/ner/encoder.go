package ner

import (
	"errors"
	"fmt"
	"slices"

	"github.com/medley/medley/data/tags"
	"github.com/medley/medley/data/wordpiece"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/nn"
	"github.com/medley/medley/progress"
)

// encoderNetwork stands for a word by the encoder's output at its first piece.
type encoderNetwork struct {
	*bert.Encoder
	tokenizer *wordpiece.Tokenizer
	byWord    bool // gather those outputs, as a CRF needs

	// The sentence-level task: from [CLS], tell which labels the window has, or that it has none.
	sentence       nn.Linear
	sentenceWeight float32
}

func (m *Model) openEncoder(dir string, casing wordpiece.Casing, report progress.Reporter) error {
	checkpoint, err := bert.Open(dir, casing)
	if err != nil {
		return err
	}
	defer checkpoint.Close() //nolint:errcheck // it was only read
	noteTokenizer(checkpoint.Tokenizer, report)
	if m.manifest.Task == "" {
		if err := m.adopt(checkpoint.Config); err != nil {
			return fmt.Errorf("%s is not an entity tagger (%w): fine-tune it first", dir, err)
		}
	} else if !slices.Equal(checkpoint.Config.Classes, m.alphabet.Names()) {
		return fmt.Errorf("%s: the labels in medley.json do not match those in config.json", dir)
	}
	if err := m.addEncoder(checkpoint, 0); err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	return m.loadEncoder(checkpoint, 0, nil)
}

func noteTokenizer(tokenizer *wordpiece.Tokenizer, report progress.Reporter) {
	for _, note := range tokenizer.Notes() {
		report.Notef("%s", note)
	}
}

// adopt takes the tags of a model that transformers saved.
func (m *Model) adopt(config bert.Config) error {
	const context = 128
	m.alphabet, m.manifest.Settings.windowing = nil, windowing{Window: config.Positions, Context: context}
	for i, name := range config.Classes {
		tag, ok := tags.Parse(name)
		if !ok && (name == "" || name == fmt.Sprint("LABEL_", i)) {
			return errors.New("its labels have no names")
		} else if !ok {
			tag = tags.Tag{Part: 'I', Label: name} // plain labels, as in IO tagging
		}
		if m.alphabet = append(m.alphabet, tag); tag != tags.Outside && !slices.Contains(m.manifest.Labels, tag.Label) {
			m.manifest.Labels = append(m.manifest.Labels, tag.Label)
		}
	}
	if !slices.Contains(m.alphabet, tags.Outside) {
		return errors.New("it has no O tag")
	}
	return nil
}

// addEncoder declares the whole of an architecture that has an encoder.
func (m *Model) addEncoder(checkpoint *bert.Checkpoint, sentenceLoss float64) error {
	s, config := m.manifest.Settings, checkpoint.Config
	if err := s.validate(config.Positions); err != nil {
		return err
	}
	if m.manifest.Task == Task {
		config.Classes = m.alphabet.Names()
	}
	e := &encoderNetwork{tokenizer: checkpoint.Tokenizer, byWord: s.Arch != FineTune, sentenceWeight: float32(sentenceLoss)}
	if s.Arch == Hybrid {
		e.Encoder = bert.NewEncoder(&m.frozen, config)
		m.network = newHybrid(&m.trained, e)
		return m.addHead(mixedWidth)
	}
	m.network, e.Encoder = e, bert.NewEncoder(&m.trained, config)
	err := m.addHead(config.Width)
	if sentenceLoss > 0 {
		e.sentence = nn.NewLinear(&m.trained, "sentence", config.Width, 1+len(m.manifest.Labels))
		m.auxiliary = []*engine.Parameter{e.sentence.Weight, e.sentence.Bias}
	}
	return err
}

func (m *Model) loadEncoder(checkpoint *bert.Checkpoint, seed uint64, fresh func(*engine.Parameter) bool) error {
	if len(m.frozen.All()) > 0 {
		if err := checkpoint.Load(&m.frozen, m.device, seed, nil); err != nil {
			return err
		}
	}
	return checkpoint.Load(&m.trained, m.device, seed, fresh)
}

func (e *encoderNetwork) windows(text string, w windowing) []*window {
	special := e.tokenizer.Special()
	tokens := e.tokenizer.Append(make([]wordpiece.Token, 0, len(text)/3+4), text)
	return w.windows(text, tokens, []int32{special.CLS}, []int32{special.SEP})
}

func (e *encoderNetwork) unknown(w *window, word word) bool {
	return w.ids[word.row] == e.tokenizer.Special().Unknown
}

func (e *encoderNetwork) bucket(batch []*window, mode engine.Mode) engine.Bucket {
	bucket, _ := nn.BucketFor(len(batch), func(i int) int { return len(batch[i].ids) })
	if mode == engine.Training && e.sentenceWeight > 0 {
		bucket.Extra = bucket.Sequences * e.sentence.Weight.Rows
	}
	return bucket
}

func (e *encoderNetwork) forward(g *engine.Graph, bucket engine.Bucket, mode engine.Mode) features {
	in := bert.NewInput(g, bucket)
	f := features{x: e.Forward(g, in), rows: in.Packed, fill: func(run *engine.Run, batch []*window, _ shared) {
		in.Fill(run, len(batch), func(i, _ int) []int32 { return batch[i].ids })
	}}
	if mode == engine.Training && e.sentenceWeight > 0 {
		e.addSentenceLoss(g, bucket, &f)
	}
	if e.byWord {
		words := gatherWords(g, bucket, f.x, func(w *window, first int32, i int) int32 { return first + w.words[i].row })
		f.x, f.rows, f.fill = words.x, words.rows, both(f.fill, words.fill)
	}
	return f
}

// gatherWords picks a row of x for each word. The picker is told where the window's tokens start.
func gatherWords(g *engine.Graph, bucket engine.Bucket, x engine.Tensor, pick func(w *window, firstToken int32, word int) int32) features {
	words := nn.NewPacked(g, bucket)
	rows := words.PerToken(g, kernels.I32)
	return features{x: nn.Gather(g, x, rows), rows: words, fill: func(run *engine.Run, batch []*window, _ shared) {
		picked, firstToken := run.Ints(rows), 0
		words.Fill(run, len(batch), func(i, row int) int {
			for j := range batch[i].words {
				picked[row+j] = pick(batch[i], int32(firstToken), j)
			}
			firstToken += len(batch[i].ids)
			return len(batch[i].words)
		})
	}}
}

// addSentenceLoss gives each window's [CLS] a row for each class that it has, with equal weights.
func (e *encoderNetwork) addSentenceLoss(g *engine.Graph, bucket engine.Bucket, f *features) {
	pairs := nn.NewPacked(g, engine.Bucket{Tokens: bucket.Extra, Sequences: bucket.Sequences})
	rows, classes, weights := pairs.PerToken(g, kernels.I32), pairs.PerToken(g, kernels.I32), pairs.PerToken(g, kernels.F32)
	f.losses = append(f.losses, nn.CrossEntropy(g, e.sentence.Logits(g, nn.Gather(g, f.x, rows)), classes, weights))
	f.fill = both(f.fill, func(run *engine.Run, batch []*window, s shared) {
		firstToken := 0
		pairs.Fill(run, len(batch), func(i, row int) int {
			count := copy(run.Ints(classes)[row:], batch[i].classes)
			for j := range count {
				run.Ints(rows)[row+j], run.Floats(weights)[row+j] = int32(firstToken), e.sentenceWeight/float32(count*len(s.Whole))
			}
			firstToken += len(batch[i].ids)
			return count
		})
	})
}

func (e *encoderNetwork) save(dir string, parameters []*engine.Parameter) error {
	return bert.Save(dir, "TokenClassification", e.Config, e.tokenizer, parameters)
}
