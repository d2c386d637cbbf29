// Package report drafts one part of a report from another, or from tags, with an LDA-LSA-tree or by
// keyword matching. A draft is made of sentences of the training reports and of its own input.
// docs/reports.md describes the method.
package report

import (
	"fmt"
	"slices"

	"github.com/medley/medley/data/manifest"
	"github.com/medley/medley/data/terms"
	"github.com/medley/medley/models/internal/lsatree"
	"github.com/medley/medley/progress"
)

// Task is the task's name in a model's manifest.
const Task = "report"

const (
	reportsFile = "reports.json"
	topicsFile  = "topics.safetensors"
)

// Files lists what a model's folder holds.
var Files = []string{manifest.File, terms.File, lsatree.File, reportsFile, topicsFile}

// Arch is a method of drafting.
type Arch string

// The methods.
const (
	Tree     Arch = "lda-lsa-tree"
	Keywords Arch = "keywords"
)

// Kind is what the inputs are.
type Kind string

// The kinds.
const (
	Text Kind = "text"
	Tags Kind = "tags" // parted by semicolons, bars or line ends, with any qualifiers after slashes
)

// Stage is a part of the LDA-LSA-tree that can be switched off.
type Stage string

// The stages.
const (
	Positions Stage = "positions"  // where words stand in the input
	StopWords Stage = "stop-words" // stop words, alone and in pairs of words
	Clusters  Stage = "clusters"   // the content clusters' say in which sentences go together, and in what order
	Topics    Stage = "topics"     // weighted LDA
)

// Stages lists them all.
var Stages = []Stage{Positions, StopWords, Clusters, Topics}

// Options describe a model. The zero value is a good one.
type Options struct {
	Arch    Arch    `json:"arch"` // Tree if empty
	Kind    Kind    `json:"kind"` // told from the inputs if empty
	Without []Stage `json:"without,omitempty"`
	Seed    uint64  `json:"seed"`
	// From and To name the columns that the pairs came from. The model only keeps them.
	From   string            `json:"from,omitempty"`
	To     string            `json:"to,omitempty"`
	Report progress.Reporter `json:"-"`
}

// Validate reports options that no data could satisfy.
func (o Options) Validate() error {
	switch {
	case !slices.Contains([]Arch{"", Tree, Keywords}, o.Arch):
		return fmt.Errorf("unknown architecture %q: use %s or %s", o.Arch, Tree, Keywords)
	case !slices.Contains([]Kind{"", Text, Tags}, o.Kind):
		return fmt.Errorf("unknown kind of input %q: use %s or %s", o.Kind, Text, Tags)
	case o.Arch == Keywords && len(o.Without) > 0:
		return fmt.Errorf("only %s has stages to switch off", Tree)
	}
	for _, stage := range o.Without {
		if !slices.Contains(Stages, stage) {
			return fmt.Errorf("unknown stage %q: use any of %v", stage, Stages)
		}
	}
	return nil
}

func (o Options) has(stage Stage) bool { return o.Arch == Tree && !slices.Contains(o.Without, stage) }
