package corpus

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/medley/medley/data"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/progress"
)

// ReadLabelled is [Options.ReadLabelled] with only a format chosen.
func ReadLabelled(files []input.File, format Format, report progress.Reporter) Stream {
	return Options{Format: format}.ReadLabelled(files, report)
}

// ReadLabelled streams annotated documents through [CheckSpans]. If no file has an entity, the
// stream ends with an error.
func (o Options) ReadLabelled(files []input.File, report progress.Reporter) Stream {
	o.labelled = true
	return func(yield func(data.Document, error) bool) {
		annotated, labels := false, spellings{}
		for doc, err := range CheckSpans(o.Read(files), report) {
			annotated = annotated || doc.Entities != nil || doc.BadSpans != nil
			if !yield(doc, cmp.Or(err, labels.check(doc))) {
				return
			}
		}
		if !annotated && len(files) > 0 {
			yield(data.Document{}, fmt.Errorf("%s has no entities: labelled documents are needed", files[0].Name()))
		}
	}
}

// CheckSpans passes documents on, and then lists and counts the bad spans that were left out of
// them. If those are more than 1% of all spans, the stream ends with an error.
func CheckSpans(docs Stream, report progress.Reporter) Stream {
	return func(yield func(data.Document, error) bool) {
		var bad []*data.RecordError
		all := 0
		for doc, err := range docs {
			bad, all = append(bad, doc.BadSpans...), all+len(doc.BadSpans)+len(doc.Entities)
			if doc.Remark != "" {
				report.Notef("%v: %s", doc.Source, doc.Remark)
			}
			if !yield(doc, err) {
				return
			}
		}
		switch {
		case 100*len(bad) > all:
			yield(data.Document{}, fmt.Errorf("%s; %d of %d spans are bad, and the limit is 1%%", bad[0].Error(), len(bad), all))
		case bad != nil:
			for _, fault := range bad {
				report.Notef("skipped %v", fault)
			}
			report.Notef("skipped %d bad spans of %d", len(bad), all)
		}
	}
}

// spellings holds the first spelling of each label.
type spellings map[string]string

// check refuses labels that differ only in letter case, which would silently be learnt as two.
func (s spellings) check(doc data.Document) error {
	for _, e := range doc.Entities {
		folded := strings.ToLower(e.Label)
		if s[folded] = cmp.Or(s[folded], e.Label); s[folded] != e.Label {
			return doc.Source.Errorf("the labels %q and %q differ only in letter case: spell them alike, or further apart", s[folded], e.Label)
		}
	}
	return nil
}

// HoldOut sets about a tenth of the documents aside, at random, keeping each group on one side.
// If every group holds over a third of them, it goes by document and reports false. It sets none
// aside from a single document.
func HoldOut(docs []data.Document, seed uint64) (kept, held []data.Document, byGroup bool) {
	units, count := groupNumbers(docs)
	chosen := chooseUnits(units, count, seed)
	if byGroup = chosen != nil || count == len(docs); chosen == nil {
		for i := range units {
			units[i] = i
		}
		chosen = chooseUnits(units, len(docs), seed)
	}
	for i, doc := range docs {
		if chosen[units[i]] {
			held = append(held, doc)
		} else {
			kept = append(kept, doc)
		}
	}
	return kept, held, byGroup
}

// chooseUnits passes over a unit that would take the total past a third.
func chooseUnits(units []int, count int, seed uint64) (chosen map[int]bool) {
	sizes, total := make([]int, count), 0
	for _, unit := range units {
		sizes[unit]++
	}
	for _, unit := range rand.New(rand.NewPCG(seed, 0)).Perm(count) {
		if total < max(len(units)/10, 1) && total+sizes[unit] <= (len(units)+1)/3 {
			if chosen == nil {
				chosen = map[int]bool{}
			}
			chosen[unit], total = true, total+sizes[unit]
		}
	}
	return chosen
}

func groupNumbers(docs []data.Document) (numbers []int, count int) {
	known := map[string]int{}
	for i, doc := range docs {
		group := "group " + doc.Group
		if doc.Group == "" {
			group = strconv.Itoa(i)
		}
		if _, ok := known[group]; !ok {
			known[group] = len(known)
		}
		numbers = append(numbers, known[group])
	}
	return numbers, len(known)
}

// Hash returns the SHA-256 of the documents' texts and entities, whatever file they came from.
func Hash(docs []data.Document) string {
	hash := sha256.New()
	for _, doc := range docs {
		fmt.Fprintf(hash, "%q", doc.Text)
		for _, e := range doc.Entities {
			fmt.Fprintf(hash, " %q%v", e.Label, e.Spans)
		}
		fmt.Fprintln(hash)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
