package medley

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/medley/medley/data/graph"
	"github.com/medley/medley/data/graph/neo4j"
	"github.com/medley/medley/data/output"
	"github.com/medley/medley/progress"
)

// ExportGraphOptions say where a graph goes.
type ExportGraphOptions struct {
	Graph string // its folder
	To    string // "csv" for Neo4j's importer, "graphml", or the address of a Neo4j, such as bolt://127.0.0.1:7687
	// Out is the folder for "csv", or the file for "graphml". If it is empty, GraphML goes to Writer.
	Out    string
	Writer io.Writer

	// For a Neo4j. The user is neo4j if empty, and the database is that user's home.
	User, Password, Database string
	// Replace deletes what earlier exports wrote and this graph lacks.
	Replace bool

	Report progress.Reporter
}

// ExportGraph writes a graph to a running Neo4j, to the files of its bulk importer, or as GraphML.
func ExportGraph(ctx context.Context, options ExportGraphOptions) error {
	if err := options.validate(); err != nil {
		return UsageError{err}
	}
	g, err := graph.Load(options.Graph)
	if err != nil {
		return err
	}
	switch {
	case options.To == "csv":
		if err = neo4j.WriteCSV(options.Out, g); err == nil {
			options.Report.Notef("wrote %s; in it, run: neo4j-admin database import full @%s", options.Out, neo4j.ArgumentsFile)
		}
		return err
	case options.To == "graphml" && options.Out == "":
		return g.WriteGraphML(options.Writer)
	case options.To == "graphml":
		if err := output.CheckApart(options.Out, graphFiles(options.Graph)...); err != nil {
			return err
		}
		return output.WriteFile(options.Out, g.WriteGraphML)
	}
	others, err := neo4j.Export(ctx, g, options.server(), options.Replace, options.Report)
	if err != nil {
		return err
	}
	options.Report.Notef("exported %d nodes and %d edges to %s", len(g.Nodes), len(g.Edges), options.To)
	if others != (neo4j.Others{}) && options.Replace {
		options.Report.Notef("kept %d nodes of earlier exports, since edges that medley did not write lead to them", others.Nodes)
	} else if others != (neo4j.Others{}) {
		options.Report.Notef("the database also holds %d nodes and %d edges of earlier exports, which --replace deletes", others.Nodes, others.Edges)
	}
	return nil
}

func (o ExportGraphOptions) server() neo4j.Server {
	return neo4j.Server{URL: o.To, User: o.User, Password: o.Password, Database: o.Database}
}

func (o ExportGraphOptions) validate() error {
	switch toServer := strings.Contains(o.To, "://"); {
	case toServer && o.Out != "":
		return errors.New("an export to a server takes no output path")
	case toServer:
		return o.server().Validate()
	case o.To != "csv" && o.To != "graphml":
		return errors.New("a graph is exported to csv, to graphml, or to an address such as bolt://127.0.0.1:7687")
	case o.Replace || o.Database != "":
		return errors.New("only an export to a server names a database or replaces what is there")
	case o.Out == "" && (o.To == "csv" || o.Writer == nil):
		return errors.New("the export needs a path to be written to")
	}
	return nil
}

func graphFiles(dir string) (paths []string) {
	for _, name := range graph.Files {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}
