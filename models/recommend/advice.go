package recommend

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Notice goes with all advice.
const Notice = "This is decision support, and is not clinically validated. A missing edge does not mean that a drug is safe."

// What is known of a suggestion's safety. None of them means safe.
const (
	Unknown    = "unknown"           // the graph has no contraindication at all for the drug
	Caution    = "caution"           // something may apply
	Incomplete = "incomplete"        // something about the patient, or in the graph, could not be checked
	NoConflict = "no conflict found" // none of its contraindications applies
)

// The kinds of reason that are no [Role].
const (
	Allergy   = "allergy"
	SameClass = "allergy in its class"
	Related   = "related contraindication"
)

// Advice is the answer for one patient.
type Advice struct {
	ID          string       `json:"id,omitempty"`
	Notice      string       `json:"notice"`
	Suggestions []Suggestion `json:"suggestions"`
	Excluded    []Exclusion  `json:"excluded"`
	// NotInGraph names each condition, allergy and medication that the graph lacks, and each allergen whose class it lacks.
	NotInGraph []Missing `json:"not_in_graph"`
	// UnusedFields are the patient's fields that play no part, and UnusedRelations the graph's.
	UnusedFields    []string `json:"unused_fields,omitempty"`
	UnusedRelations []string `json:"unused_relations,omitempty"`
}

// Suggestion is a drug with what speaks for and against it.
type Suggestion struct {
	Drug        string   `json:"drug"`
	RecordedAs  string   `json:"recorded_as,omitempty"` // in the history, if by another name
	Score       float64  `json:"score"`
	Safety      string   `json:"safety"`
	Indications []Reason `json:"indications"`
	SideEffects []Reason `json:"side_effects,omitempty"` // those that the patient has already
	Cautions    []Reason `json:"cautions,omitempty"`
	// Unmatched lists its other contraindications, in case the patient has one by another name.
	Unmatched []string `json:"other_contraindications,omitempty"`
	Similar   *Similar `json:"similar,omitempty"`
	// Earlier gives the latest places where the patient is recorded to have had it.
	Earlier []string `json:"earlier,omitempty"`
}

// Similar says how many of the stays that are most like the patient's had the drug.
type Similar struct {
	Given  int    `json:"given"`
	Stays  int    `json:"stays"`
	Source string `json:"source"`
	// All is true if nothing about the patient was comparable, so that the stays are all there are.
	All bool `json:"all,omitempty"`
}

// Exclusion is a drug that must not be suggested.
type Exclusion struct {
	Drug    string   `json:"drug"`
	Reasons []Reason `json:"reasons"`
}

// Reason is a path from a drug to something that the patient has. It is empty if the two are one.
type Reason struct {
	Kind    string `json:"kind"`
	Patient string `json:"patient"`
	Path    []Step `json:"path"`
}

// Missing is something that the patient has and the graph lacks.
type Missing struct {
	Kind string   `json:"kind"`
	Name string   `json:"name"`
	Near []string `json:"near,omitempty"` // some of the names that were checked in its place
}

// WriteText writes the advice for a person to read.
func (a Advice) WriteText(out io.Writer) error {
	w := page{bufio.NewWriter(out)}
	if a.ID != "" {
		w.line(0, "Patient %s", a.ID)
	}
	w.line(0, "%s", a.Notice)
	if len(a.NotInGraph) > 0 {
		w.heading("Not in the graph, so not fully checked")
	}
	for _, m := range a.NotInGraph {
		if w.line(1, "%s: %s", m.Kind, m.Name); m.Near != nil {
			w.line(2, "checked in its place: %s", strings.Join(m.Near, "; "))
		}
	}
	if w.heading("Suggested"); len(a.Suggestions) == 0 {
		w.line(1, "nothing")
	}
	for i, s := range a.Suggestions {
		w.suggestion(i+1, s)
	}
	if len(a.Excluded) > 0 {
		w.heading("Excluded")
	}
	for _, e := range a.Excluded {
		w.line(1, "%s", e.Drug)
		w.reasons("", e.Reasons)
	}
	if a.UnusedFields != nil {
		w.heading("Fields that played no part: " + strings.Join(a.UnusedFields, ", "))
	}
	if a.UnusedRelations != nil {
		w.heading("Relations of drugs that have no role, and played no part: " + strings.Join(a.UnusedRelations, ", "))
	}
	return w.Flush()
}

type page struct{ *bufio.Writer }

// line keeps names from moving a terminal's cursor, or from forging a line.
func (p page) line(depth int, format string, args ...any) {
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...))
	fmt.Fprintf(p, "%*s%s\n", 2*depth, "", text)
}

func (p page) heading(text string) {
	p.line(0, "")
	p.line(0, "%s", text)
}

func (p page) suggestion(rank int, s Suggestion) {
	if s.RecordedAs != "" {
		s.Drug += " (" + s.RecordedAs + ")"
	}
	if p.line(1, "%d. %s, score %.2f, safety: %s", rank, s.Drug, s.Score, s.Safety); len(s.Indications) == 0 {
		p.line(2, "the graph has no indication for it among the patient's conditions")
	}
	p.reasons("caution, ", s.Cautions)
	p.reasons("", s.Indications)
	p.reasons("", s.SideEffects)
	if s.Unmatched != nil {
		p.line(2, "check that the patient has none of: %s", strings.Join(s.Unmatched, "; "))
	}
	if s.Similar != nil {
		which := map[bool]string{true: "of all", false: "of the most similar"}[s.Similar.All]
		p.line(2, "given in %d %s %d stays with a drug [%s]", s.Similar.Given, which, s.Similar.Stays, s.Similar.Source)
	}
	if s.Earlier != nil {
		p.line(2, "given to this patient before [%s]", strings.Join(s.Earlier, ", "))
	}
}

func (p page) reasons(prefix string, reasons []Reason) {
	for _, r := range reasons {
		p.line(2, "%s%s: %s", prefix, strings.ReplaceAll(r.Kind, "_", " "), r.Patient)
		for _, step := range r.Path {
			text := fmt.Sprintf("%s -%s-> %s", step.Head, step.Relation, step.Tail)
			if step.Withheld != "" {
				text += " (" + step.Withheld + " in its source)"
			}
			if step.Sources != nil {
				text += " [" + step.Sources[0].Document + "] " + step.Sources[0].Sentence
			}
			p.line(3, "%s", strings.TrimSpace(text))
		}
	}
}
