package augment

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/wordpiece"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
	"github.com/medley/medley/models/bert"
	"github.com/medley/medley/models/internal/store"
)

// neighbours are the pairs of words that the planted encoder takes for the same. Only those of the
// first line may be swapped.
const neighbours = `doctor physician  walks strolls  garden yard  患 病
	denies notes  left right  mg cups  two some  5 6  asthma wheeze  arm limb  knee joint  puffs sprays  无 已`

// plant saves an encoder that finds every word equally likely everywhere.
func plant(t *testing.T) *bert.Checkpoint {
	t.Helper()
	words := append(strings.Fields(neighbours), "[UNK]", "[CLS]", "[SEP]", "[MASK]")
	tokenizer, err := wordpiece.New(words, wordpiece.Lower)
	config := bert.BaseConfig()
	config.Vocabulary, config.Positions, config.Layers, config.Width, config.Heads, config.Intermediate = len(words), 16, 1, 256, 4, 8
	var set engine.Parameters
	head, dir := bert.NewMaskedHead(&set, bert.NewEncoder(&set, config)), t.TempDir()
	defer set.Free()
	err = errors.Join(err, store.Fill(&set, enginetest.CPU(t), func(p *engine.Parameter, values []float32) error {
		clear(values)
		for id := 0; id < len(words) && p == head.Decoder.Weight; id++ {
			random := rand.New(rand.NewPCG(uint64(id/2), 0))
			for j := range p.Cols {
				values[id*p.Cols+j] = float32(random.NormFloat64())
			}
		}
		return nil
	}), bert.Save(dir, "MaskedLM", config, tokenizer, set.All()))
	base, openErr := bert.Open(dir, "")
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = base.Close() })
	return base
}

func annotate(text string, entities ...[]string) data.Document {
	doc := data.Document{ID: "d", Text: text}
	for _, fragments := range entities {
		e := data.Entity{Label: "X", Text: strings.Join(fragments, " ")}
		for _, fragment := range fragments {
			before, _, _ := strings.Cut(text, fragment)
			start := len([]rune(before))
			e.Spans = append(e.Spans, data.Span{start, start + len([]rune(fragment))})
		}
		doc.Entities = append(doc.Entities, e)
	}
	return doc
}

func TestUnitsContractionsAndGivenCuesStay(t *testing.T) {
	base := plant(t)
	withCue := annotate("doctor , asthma", []string{"asthma"})
	withCue.Entities[0].Cue = &data.Cue{Span: data.Span{0, 6}, Text: "doctor"}
	strayCue := annotate("asthma", []string{"asthma"})
	strayCue.Entities[0].Cue = &data.Cue{Span: data.Span{9, -1}}
	docs := []data.Document{withCue, strayCue}
	for _, text := range []string{"two puffs", "5 mg per yard", "5 mg / yard", "5 - yard", "walks't", "三 患", "患侧"} {
		docs = append(docs, annotate(text))
	}
	got, err := corpus.Collect(Run(t.Context(), enginetest.CPU(t), base, docs, Options{Rate: 1}))
	if err != nil || len(got) != len(docs) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyFreeWordsChangeAndOffsetsFollow(t *testing.T) {
	const text = "💊 Doctor , denies asthma , walks , left arm garden pain , two , mg , 5 puffs , joint , 无 , 患 , garden knee ."
	const want = "💊 Physician , denies asthma , strolls , left arm garden pain , two , mg , 5 puffs , joint , 无 , 病 , yard knee ."
	base, original := plant(t), annotate(text, []string{"asthma"}, []string{"arm", "pain"}, []string{"knee"})
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		docs, err := corpus.Collect(Run(t.Context(), device, base, []data.Document{original}, Options{Rate: 1, Copies: 2}))
		if err != nil || len(docs) != 2 || docs[0].Text != text || docs[1].Text != want {
			t.Fatalf("got %d documents, %v, and the last is %s", len(docs), err, docs[len(docs)-1].Text)
		}
		if err := data.CheckEntities(docs); err != nil || len(docs[1].Entities) != 3 || slices.Equal(docs[1].Entities[0].Spans, original.Entities[0].Spans) {
			t.Errorf("the entities are %+v: %v", docs[1].Entities, err)
		}
		if docs[1].Group == "" || docs[1].Group != docs[0].Group || docs[1].ID != "d~1" || string(docs[1].Fields["augmented_from"]) != `"d"` {
			t.Errorf("the copy is not tied to its original: %+v", docs[1])
		}
	})
}
