package wordpiece

import (
	"encoding/json"
	"errors"
	"fmt"
)

// pipeline is tokenizer.json.
type pipeline struct {
	Version     string          `json:"version"`
	AddedTokens []numberedToken `json:"added_tokens"`
	Normalizer  struct {
		Type         string `json:"type"`
		CleanText    bool   `json:"clean_text"`
		SplitChinese bool   `json:"handle_chinese_chars"`
		StripAccents *bool  `json:"strip_accents"`
		Lowercase    *bool  `json:"lowercase"`
	} `json:"normalizer"`
	PreTokenizer struct {
		Type string `json:"type"`
	} `json:"pre_tokenizer"`
	Model struct {
		Type        string         `json:"type"` // left out of old files
		Unknown     tokenName      `json:"unk_token"`
		Prefix      string         `json:"continuing_subword_prefix"`
		LongestWord int            `json:"max_input_chars_per_word"`
		Vocabulary  jsonVocabulary `json:"vocab"`
	} `json:"model"`
	PostProcessor any `json:"post_processor"`
	Decoder       any `json:"decoder"`
}

type numberedToken struct {
	ID int32 `json:"id"`
	addedToken
}

const (
	modelType        = "WordPiece"
	normalizerType   = "BertNormalizer"
	preTokenizerType = "BertPreTokenizer"
)

func (d *description) parsePipeline(data []byte) error {
	var p pipeline
	err := json.Unmarshal(data, &p)
	// Other kinds of tokenizer may not decode in full, and their kind is the better message.
	if err == nil || p.Model.Type != "" {
		if err := p.check(); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	d.vocabulary = p.Model.Vocabulary
	for _, token := range p.AddedTokens {
		if err := d.add(token.addedToken, token.ID); err != nil {
			return err
		}
	}
	d.config.Unknown, d.config.SplitChinese = p.Model.Unknown, p.Normalizer.SplitChinese
	d.config.Lowercase, d.config.StripAccents = p.Normalizer.Lowercase, p.Normalizer.StripAccents
	if !p.Normalizer.CleanText || p.Model.LongestWord != longestWord {
		d.notes = append(d.notes, fmt.Sprintf(
			"%s is overruled: invisible characters are dropped, and words of over %d characters are unknown",
			pipelineFile, longestWord))
	}
	return nil
}

func (p *pipeline) check() error {
	switch {
	case p.Model.Type != modelType && p.Model.Type != "":
		return fmt.Errorf("the model is %q, and only %s is supported", p.Model.Type, modelType)
	case p.Model.Prefix != continuationPrefix:
		return errors.New("the model is not " + modelType + " with the prefix " + continuationPrefix)
	case p.Normalizer.Type != normalizerType:
		return fmt.Errorf("the normalizer is %q, and only %s is supported", p.Normalizer.Type, normalizerType)
	case p.PreTokenizer.Type != preTokenizerType:
		return fmt.Errorf("the pre-tokenizer is %q, and only %s is supported", p.PreTokenizer.Type, preTokenizerType)
	}
	return nil
}

func (t *Tokenizer) pipeline(vocabulary []string) pipeline {
	p := pipeline{
		Version: "1.0",
		Decoder: map[string]any{"type": modelType, "prefix": continuationPrefix, "cleanup": true},
		PostProcessor: map[string]any{
			"type": "BertProcessing",
			"cls":  []any{t.config.CLS, t.special.CLS},
			"sep":  []any{t.config.SEP, t.special.SEP},
		},
	}
	for _, token := range t.added {
		p.AddedTokens = append(p.AddedTokens, numberedToken{token.ID, token})
	}
	p.Normalizer.Type, p.PreTokenizer.Type, p.Model.Type = normalizerType, preTokenizerType, modelType
	p.Normalizer.CleanText, p.Normalizer.SplitChinese = true, t.config.SplitChinese
	p.Normalizer.Lowercase, p.Normalizer.StripAccents = t.config.Lowercase, t.config.StripAccents
	p.Model.Unknown, p.Model.Prefix, p.Model.LongestWord = t.config.Unknown, continuationPrefix, longestWord
	p.Model.Vocabulary = vocabulary
	return p
}
