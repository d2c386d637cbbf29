package wordpiece

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// The fixture comes from scripts/fixtures/wordpiece.py.
func TestTokensEqualTheReference(t *testing.T) {
	for line := range strings.Lines(fixture(t, "reference.jsonl")) {
		var reference struct {
			Config json.RawMessage
			Cases  []struct {
				Text   string
				Tokens [][4]int32
			}
		}
		if err := json.Unmarshal([]byte(line), &reference); err != nil {
			t.Fatal(err)
		}
		files := map[string]string{pipelineFile: fixture(t, pipelineFile), configFile: string(reference.Config)}
		loaded := load(t, folder(t, files), Auto)
		for name, tokenizer := range map[string]*Tokenizer{"loaded": loaded, "saved": load(t, save(t, loaded), Auto)} {
			for _, c := range reference.Cases {
				var want []Token
				for _, token := range c.Tokens {
					want = append(want, Token{token[0], token[1], token[2], token[3] == 1})
				}
				if got := tokenizer.Append(nil, c.Text); !slices.Equal(got, want) {
					t.Errorf("%s with %s: %+q\n got %v\nwant %v", name, reference.Config, c.Text, got, want)
				}
			}
		}
	}
}
