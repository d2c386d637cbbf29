package relation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/medley/medley/data"
)

const maxLabels, maxKinds = 1000, 1000

// signature is a label with types of entity that the training data shows it to join.
type signature struct {
	Label string `json:"label"`
	Head  string `json:"head"`
	Tail  string `json:"tail"`
}

func compareSignatures(a, b signature) int {
	return cmp.Or(cmp.Compare(a.Label, b.Label), cmp.Compare(a.Head, b.Head), cmp.Compare(a.Tail, b.Tail))
}

// class is the answer for a pair: none, or a label that runs with the text or against it.
type class int32

const none class = 0

func classOf(label int, backward bool) class {
	if backward {
		return class(2 + 2*label)
	}
	return class(1 + 2*label)
}

func (c class) label() int     { return int(c-1) / 2 }
func (c class) backward() bool { return c%2 == 0 }

// schema says which relations a pair of entities may have.
type schema struct {
	labels  []string
	kinds   map[string]int     // the types of entity
	allowed map[[2]int][]class // by the kinds of the earlier entity and the later one
}

func newSchema(labels []string, signatures []signature) (schema, error) {
	s := schema{labels, map[string]int{}, map[[2]int][]class{}}
	kind := func(name string) int {
		if _, known := s.kinds[name]; !known {
			s.kinds[name] = len(s.kinds)
		}
		return s.kinds[name]
	}
	if len(labels) == 0 || len(labels) > maxLabels {
		return s, fmt.Errorf("the relations have %d labels, and 1 to %d are needed", len(labels), maxLabels)
	}
	for _, signature := range signatures {
		label, head, tail := slices.Index(labels, signature.Label), kind(signature.Head), kind(signature.Tail)
		if label < 0 {
			return s, fmt.Errorf("the signatures have %q, and the labels do not", signature.Label)
		}
		s.allowed[[2]int{head, tail}] = append(s.allowed[[2]int{head, tail}], classOf(label, false))
		s.allowed[[2]int{tail, head}] = append(s.allowed[[2]int{tail, head}], classOf(label, true))
	}
	if len(s.kinds) == 0 || len(s.kinds) > maxKinds {
		return s, fmt.Errorf("the relations join %d types of entity, and 1 to %d are needed", len(s.kinds), maxKinds)
	}
	return s, nil
}

func (s schema) classes() int { return 1 + 2*len(s.labels) }

// kind returns -1 for a type that is in no relation. A model that learnt from untyped entities takes all.
func (s schema) kind(label string) int {
	if kind, known := s.kinds[label]; known {
		return kind
	}
	if _, untyped := s.kinds[data.Untyped]; untyped && len(s.kinds) == 1 {
		return 0
	}
	return -1
}
