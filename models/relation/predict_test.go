package relation

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/corpus"
	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/data/pubtator"
	"github.com/medley/medley/engine"
	"github.com/medley/medley/engine/enginetest"
	"github.com/medley/medley/kernels"
	"github.com/medley/medley/progress"
)

var everything = Choices{Threshold: 1e-9}

// The models were saved by an early version, and must always open.
func TestSavedModelsAgreeWithPyTorch(t *testing.T) {
	var expected map[string][]data.Relation
	if err := manifest.ReadJSON("testdata/expected.json", &expected); err != nil {
		t.Fatal(err)
	}
	enginetest.Each(t, func(t *testing.T, device *engine.Device) {
		tolerance := map[kernels.DType]float64{kernels.F32: 1e-4, kernels.BF16: 5e-3}[device.Info().Compute]
		near := cmp.Comparer(func(a, b float32) bool { return math.Abs(float64(a-b)) < tolerance })
		for name, want := range expected {
			var got []data.Relation
			for _, doc := range predict(t, open(t, device, name), everything, fixture("probes.jsonl")...) {
				got = append(got, doc.Relations...)
			}
			if diff := cmp.Diff(want, got, near); diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
		}
	})
}

func TestAResultDependsOnNoNeighbourOrGoroutine(t *testing.T) {
	device, docs := enginetest.CPU(t), fixture("train.jsonl")
	for _, name := range []string{"encoder", "cnn"} {
		m := open(t, device, name)
		together := predict(t, m, everything, docs...)
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				if diff := cmp.Diff(together[i], predict(t, m, everything, docs[i])[0]); diff != "" {
					t.Errorf("%s: %s", name, diff)
				}
			})
		}
		group.Wait()
	}
}

func TestDocumentsPassThroughWithTheirRelationsAdded(t *testing.T) {
	m := open(t, enginetest.CPU(t), "cnn")
	doc := tagged("no [gout|Disease] stable with [aspirin|Drug] [daily|Dose]", "dose T2 T3", "treats T3 T1")
	doc.Entities[0].Assertion, doc.Fields = "negated", data.WithField(nil, "ward", 7)
	got := predict(t, m, everything, doc)[0]
	want := doc
	want.Relations = []data.Relation{doc.Relations[0], {Label: "treats", Head: "T2", Tail: "T1", Score: got.Relations[1].Score}}
	if diff := cmp.Diff(want, got); diff != "" || doc.Relations[1].Head != "T3" {
		t.Errorf("%s\nand the input has %v", diff, doc.Relations)
	}
	for _, c := range []Choices{{Threshold: 1}, {Distances{MinDistance: 3}, 1e-9}, {Distances{MaxDistance: 1}, 1e-9}} {
		if got := predict(t, m, c, doc)[0].Relations; len(got) != 1 {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}

func TestABadDocumentIsRejectedInItsPlace(t *testing.T) {
	docs := []data.Document{tagged("[a|Drug] [b|Disease]"), tagged("[a|Drug] [b|Disease]"), tagged("[a|Drug]"), tagged("fine")}
	docs[0].Entities[1].ID, docs[1].Text, docs[2].BadSpans = "T1", "a", []*data.RecordError{{Reason: "lost"}}
	var got []string
	for _, err := range open(t, enginetest.CPU(t), "cnn").Predict(t.Context(), corpus.Of(docs...), Choices{}, progress.Reporter{}) {
		got = append(got, fmt.Sprint(err))
	}
	for i, want := range []string{"entities 1 and 2 have the same id", "entity 2: ", "lost", "<nil>"} {
		if !strings.Contains(got[i], want) {
			t.Errorf("document %d gave %s", i, got[i])
		}
	}
}

// losing is a tagger that misses one name, and knows no concepts.
func losing(name string) Tagger {
	return func(docs corpus.Stream) corpus.Stream {
		found := must(corpus.Collect(docs))
		for i, doc := range found {
			found[i] = data.Document{Text: doc.Text}
			for j, e := range slices.Backward(doc.Entities) {
				if e.ID, e.Fields = fmt.Sprint("found", j), nil; e.Text != name {
					found[i].Entities = append(found[i].Entities, e)
				}
			}
		}
		return corpus.Of(found...)
	}
}

func TestRelationsBetweenConceptsAreLearntAndScoredOnAnyEntities(t *testing.T) {
	doc := tagged("[aspirin|Drug=A] was given for [gout|Disease=G|H]. No [warfarin|Drug=W] and [asthma|Disease=S]. " +
		"Then [aspirin|Drug=A] was given for [rash|Disease=R], today.")
	want := []pubtator.ConceptRelation{{Label: "treats", Head: "A", Tail: "G"}, {Label: "treats", Head: "A", Tail: "H"}, {Label: "treats", Head: "A", Tail: "R"}}
	bare := doc
	doc.Fields = data.WithField(nil, pubtator.RelationsField, want)
	m := fitted(t, enginetest.CPU(t), piecewiseArch, []data.Document{doc}, Options{Epochs: 40, LearningRate: 0.01})
	got := predict(t, m, Choices{}, bare)[0]
	if diff := cmp.Diff(want, must(pubtator.Relations(got))); diff != "" || len(got.Relations) != 2 {
		t.Errorf("%s\nfrom %v", diff, got.Relations)
	}
	bare.Relations = got.Relations
	for _, c := range []struct {
		gold   data.Document
		tagger Tagger
		recall float64
	}{{doc, nil, 1}, {doc, losing(""), 1}, {doc, losing("rash"), 2.0 / 3}, {bare, nil, 1}, {bare, losing("rash"), 0.5}} {
		if s := must(m.Evaluate(t.Context(), corpus.Of(c.gold), c.tagger, Choices{}, progress.Reporter{})); s.Recall != c.recall || s.Precision != 1 {
			t.Errorf("got %+v, want recall %g", s, c.recall)
		}
	}
}
