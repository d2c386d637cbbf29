package resolve

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/medley/medley/data/graph"
	"github.com/medley/medley/data/input"
	"github.com/medley/medley/data/table"
)

// Term is one name of a code. A code may have many.
type Term struct {
	Code, Name string
	Type       string // optional
}

// Link is a node's code, or the reason why it has none.
type Link struct {
	Node   string  `json:"node"`           // its id
	Code   *string `json:"code"`           // nil for no match
	Term   string  `json:"term,omitempty"` // the name that matched, or else came nearest
	Score  float64 `json:"score"`
	Reason string  `json:"reason"`
}

// rivalMargin is by how much a code must beat the next, unless the name is its very own.
const rivalMargin = 0.02

// LinkAll gives each node the code whose name is nearest to one of the node's, if that is near
// enough, differs in none of the ways that forbid a merge, and has no rival.
func LinkAll(ctx context.Context, nodes []graph.Node, terms []Term, o Options) ([]Link, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	known := make([]name, len(terms))
	for i, term := range terms {
		known[i] = newName(term.Name)
	}
	var names []name
	var texts []string
	var owners []int
	for i, node := range nodes {
		for _, text := range append([]string{node.Name}, node.Aliases...) {
			names, texts, owners = append(names, newName(text)), append(texts, text), append(owners, i)
		}
	}
	x, found, floor := newIndex(known), make([][]match, len(names)), o.threshold()-reviewBand
	err := x.eachNear(ctx, names, o.Threads, func(i int, near []neighbour) {
		for _, other := range near {
			m := match{Term: terms[other.index], score: x.spelling(&names[i], other, floor)}
			if m.score <= max(floor, 0) {
				continue
			}
			if m.exact, m.differ = graph.Fold(m.Name) == graph.Fold(texts[i]), names[i].conflict(&known[other.index]); clash(m.Type, nodes[owners[i]].Type) {
				m.differ = "type"
			}
			found[i] = append(found[i], m)
		}
	})
	matches, links := make([][]match, len(nodes)), make([]Link, len(nodes))
	for i, owner := range owners {
		matches[owner] = append(matches[owner], found[i]...)
	}
	for i, node := range nodes {
		links[i] = choose(matches[i], o.threshold())
		links[i].Node = node.ID()
	}
	return links, err
}

type match struct {
	Term
	score  float64
	exact  bool
	differ string
}

// merit puts the very name above another spelling of it, and a forbidden match below all others.
func (m match) merit() float64 {
	switch {
	case m.differ != "":
		return m.score - 1
	case m.exact:
		return 2
	}
	return m.score
}

func choose(matches []match, threshold float64) Link {
	if len(matches) == 0 {
		return Link{Reason: "no name is near"}
	}
	best := slices.MaxFunc(matches, func(a, b match) int { return cmp.Compare(a.merit(), b.merit()) })
	link := Link{Term: best.Name, Score: rounded(best.score)}
	switch {
	case best.differ != "":
		link.Reason = "the nearest name differs in " + best.differ
	case best.score < threshold:
		link.Reason = "the nearest name is below the threshold"
	case slices.ContainsFunc(matches, func(m match) bool { return m.Code != best.Code && m.merit() > best.merit()-rivalMargin }):
		link.Reason = "several codes fit as well"
	case best.score == 1:
		link.Code, link.Reason = &best.Code, sameName
	default:
		link.Code, link.Reason = &best.Code, fmt.Sprintf("spelling %.2f", best.score)
	}
	return link
}

// The headings of a vocabulary's columns, each list in order of preference. One that starts with a space
// is the end of a heading.
var (
	codeHeadings    = []string{"code", "concept code", "concept id", "cui", "id", "编码", "代码", " code", " id"}
	nameHeadings    = []string{"name", "term", "concept name", "preferred name", "label", "display", "description", "str", "名称", " name", " term", " description"}
	synonymHeadings = []string{"synonyms", "synonym", "aliases", "alias"}
	typeHeadings    = []string{"type"}
)

// ReadVocabulary reads a delimited file with a column of codes and one of names, and perhaps one of
// types and one of synonyms parted by "|". Without a header, it has two columns: the code and the name.
func ReadVocabulary(file input.File) (terms []Term, err error) {
	r, err := file.OpenText()
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // it was only read
	var rows []table.Record
	for row, err := range table.Cells(file, r, codeHeadings[0]) {
		if err != nil {
			return nil, err
		}
		if row.Cells = slices.Clone(row.Cells); strings.TrimSpace(strings.Join(row.Cells, "")) != "" {
			rows = append(rows, row)
		}
	}
	layout := termColumns{code: 0, name: 1, synonyms: -1, kind: -1, width: 2}
	for i, row := range rows[:min(len(rows), table.HeaderRows)] {
		if named, ok := termColumnsOf(row.Cells); ok {
			layout, rows = named, rows[i+1:]
			break
		}
	}
	for _, row := range rows {
		if _, repeatsHeader := termColumnsOf(row.Cells); !repeatsHeader {
			if terms, err = layout.appendTerms(terms, row); err != nil {
				return nil, err
			}
		}
	}
	if len(terms) == 0 {
		return nil, fmt.Errorf("%s has no codes", file.Name())
	}
	return terms, nil
}

// termColumns gives the place of each column, or -1.
type termColumns struct{ code, name, synonyms, kind, width int }

func termColumnsOf(cells []string) (c termColumns, isHeader bool) {
	find := func(headings []string) int {
		for _, heading := range headings {
			if i := slices.IndexFunc(cells, func(cell string) bool {
				cell = strings.ToLower(strings.ReplaceAll(strings.TrimSpace(cell), "_", " "))
				return cell == heading || heading[0] == ' ' && strings.HasSuffix(cell, heading)
			}); i >= 0 {
				return i
			}
		}
		return -1
	}
	if c.code = find(codeHeadings); c.code < 0 {
		return c, false
	}
	c.name, c.synonyms, c.kind, c.width = find(nameHeadings), find(synonymHeadings), find(typeHeadings), len(cells)
	return c, c.name >= 0
}

func (c termColumns) appendTerms(terms []Term, row table.Record) ([]Term, error) {
	cell := func(i int) string {
		if i < 0 || i >= len(row.Cells) {
			return ""
		}
		return strings.TrimSpace(row.Cells[i])
	}
	switch {
	case len(row.Cells) > c.width && strings.TrimSpace(strings.Join(row.Cells[c.width:], "")) != "":
		return nil, row.Errorf("%d cells, and %d were expected: give a code and a name, or a header with those two words", len(row.Cells), c.width)
	case cell(c.code) == "" || cell(c.name) == "":
		return nil, row.Errorf("a row needs a code and a name")
	}
	for _, text := range append([]string{cell(c.name)}, strings.Split(cell(c.synonyms), "|")...) {
		if text = strings.TrimSpace(text); text != "" {
			terms = append(terms, Term{cell(c.code), text, cell(c.kind)})
		}
	}
	return terms, nil
}
