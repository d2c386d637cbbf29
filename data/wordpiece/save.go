package wordpiece

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
)

// Save writes vocab.txt, tokenizer.json and tokenizer_config.json into dir, which it creates if
// needed. From them [Load] with [Auto], and transformers' AutoTokenizer, give the same ids as t.
func (t *Tokenizer) Save(dir string) error {
	vocabulary := t.distinctVocabulary()
	pipelineJSON, err := json.Marshal(t.pipeline(vocabulary))
	if err != nil {
		return err
	}
	configJSON, err := json.MarshalIndent(t.savedConfig(), "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for name, contents := range map[string][]byte{
		vocabularyFile: []byte(strings.Join(vocabulary, "\n")),
		pipelineFile:   pipelineJSON,
		configFile:     configJSON,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), append(contents, '\n'), 0o666); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tokenizer) savedConfig() config {
	c := t.config
	c.SplitSpecial = true
	c.AddedTokens = make(map[int32]addedToken, len(t.added))
	for _, token := range t.added {
		c.AddedTokens[token.ID] = token
	}
	return c
}
