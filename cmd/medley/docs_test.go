package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A documented command runs from "medley" to the next pipe, redirection, comment or chained command.
var documented = regexp.MustCompile(`(?:^ +|\| |&& |(?:srun|mpirun)[^|]* )medley ([^|#&<>\n]+)`)

func TestTheManualsCommandsAndFlagsExist(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	found := 0
	for _, page := range append(pages, "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, "    ") {
				continue
			}
			for _, match := range documented.FindAllStringSubmatch(line, -1) {
				found++
				command, args, err := (&app{}).rootCommand().Find(strings.Fields(match[1]))
				if err == nil {
					err = command.ParseFlags(args)
				}
				if err != nil || command.HasSubCommands() {
					t.Errorf("%s: medley %s: %v", page, match[1], err)
				}
			}
		}
	}
	if found < 50 {
		t.Errorf("only %d commands were found", found)
	}
}
