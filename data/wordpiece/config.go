package wordpiece

import "encoding/json"

// config is tokenizer_config.json. Decoding into it leaves unstated settings as they were.
type config struct {
	Lowercase    *bool `json:"do_lower_case"` // nil if unstated
	StripAccents *bool `json:"strip_accents"` // nil to follow Lowercase
	SplitChinese bool  `json:"tokenize_chinese_chars"`
	// CasingSettled marks Lowercase as a choice, which the vocabulary must not overrule.
	CasingSettled bool `json:"medley_casing_settled"`

	CLS     tokenName `json:"cls_token"`
	SEP     tokenName `json:"sep_token"`
	Unknown tokenName `json:"unk_token"`
	Mask    tokenName `json:"mask_token"`
	Pad     tokenName `json:"pad_token"`

	AddedTokens  map[int32]addedToken `json:"added_tokens_decoder"`
	OtherSpecial []tokenName          `json:"additional_special_tokens,omitempty"`

	// These are only for transformers.
	MaxLength    json.Number `json:"model_max_length,omitempty"`
	SplitSpecial bool        `json:"split_special_tokens"`
}

func defaultConfig() config {
	return config{SplitChinese: true, CLS: "[CLS]", SEP: "[SEP]", Unknown: "[UNK]", Mask: "[MASK]", Pad: "[PAD]"}
}

// normalizer needs the casing to have been settled.
func (c *config) normalizer() normalizer {
	n := normalizer{splitChinese: c.SplitChinese, stripAccents: *c.Lowercase, lowercase: *c.Lowercase}
	if c.StripAccents != nil {
		n.stripAccents = *c.StripAccents
	}
	return n
}

// tokenName is written as a string, as an object with the string as its content, or as null for none.
type tokenName string

func (n *tokenName) UnmarshalJSON(data []byte) error {
	var token addedToken
	var target any = &token.Content
	if data[0] == '{' {
		target = &token
	}
	err := json.Unmarshal(data, target)
	*n = tokenName(token.Content)
	return err
}

func (n tokenName) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(n))
}
