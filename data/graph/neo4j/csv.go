package neo4j

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/medley/medley/data/graph"
	"github.com/medley/medley/data/output"
)

// The files for the importer.
const (
	ArgumentsFile = "import.args"
	nodesFile     = "nodes.csv"
	edgesFile     = "relationships.csv"
)

// Sentences hold semicolons, which is the importer's own choice.
const listSeparator = "\x1f"

const arguments = "--nodes=" + nodesFile + "\n--relationships=" + edgesFile + "\n--array-delimiter=U+001F\n--multiline-fields=true\n"

// WriteCSV writes a folder in which `neo4j-admin database import full @import.args` loads the graph.
func WriteCSV(path string, g *graph.Graph) error {
	folder, err := output.NewFolder(path, []string{ArgumentsFile, nodesFile, edgesFile, "import.report"}) // the last is the importer's
	if err != nil {
		return err
	}
	defer folder.Close()
	stamp := stampOf(g)
	return folder.Commit(func(dir string) error {
		return cmp.Or(
			writeRows(filepath.Join(dir, nodesFile), []string{"id:ID", ":LABEL"}, nodeProperties, stamp, g.Nodes, func(n graph.Node) []string {
				return []string{n.ID(), strings.TrimSuffix(Label+listSeparator+token(n.Type), listSeparator)}
			}),
			writeRows(filepath.Join(dir, edgesFile), []string{":START_ID", ":TYPE", ":END_ID"}, edgeProperties, stamp, g.Edges, func(e graph.Edge) []string {
				return []string{g.Nodes[e.Head].ID(), token(e.Relation), g.Nodes[e.Tail].ID()}
			}),
			output.WriteFile(filepath.Join(dir, ArgumentsFile), func(w io.Writer) error {
				_, err := io.WriteString(w, arguments)
				return err
			}))
	})
}

// writeRows does without table.Writer, whose guard against formulas would change names.
func writeRows[T any](path string, header []string, properties []property[T], stamp string, items []T, identity func(T) []string) error {
	return output.WriteFile(path, func(out io.Writer) error {
		w := csv.NewWriter(out)
		for _, p := range properties {
			header = append(header, p.name+":"+p.importType)
		}
		_ = w.Write(append(header, stampProperty)) // Error reports on all writes
		for _, item := range items {
			row := identity(item)
			for _, p := range properties {
				row = append(row, cell(p.value(item)))
			}
			_ = w.Write(append(row, stamp))
		}
		w.Flush()
		return w.Error()
	})
}

func cell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case []any:
		cells := make([]string, len(value))
		for i, element := range value {
			cells[i] = strings.ReplaceAll(cell(element), listSeparator, " ")
		}
		return strings.Join(cells, listSeparator)
	}
	return fmt.Sprint(value)
}
