package recommend

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/medley/medley/data/graph"
)

// Role is what a relation means for a suggestion.
type Role string

// The roles. The first four lead from a drug.
const (
	Indication       Role = "indication"
	Contraindication Role = "contraindication"
	SideEffect       Role = "side_effect"
	Interaction      Role = "interaction"
	KindOf           Role = "is_a" // from a drug to its class, or from a condition to a broader one
	Synonym          Role = "same_as"
	Unused           Role = "none"
)

var roles = []Role{Indication, Contraindication, SideEffect, Interaction, KindOf, Synonym, Unused}

type meaning struct {
	role     Role
	reversed bool // the drug is the tail
}

// meanings is matched, in order, against a relation's name without its spaces and marks.
var meanings = []struct {
	pattern *regexp.Regexp
	meaning
}{
	{regexp.MustCompile(`^(is)?(not|no|non)contraindicat|无禁忌`), meaning{Unused, false}},
	{regexp.MustCompile(`contraindicat|^avoid(ed)?(in|with)$|禁忌|禁用`), meaning{Contraindication, false}},
	{regexp.MustCompile(`^((has)?indications?|(is)?indicated(for|in)|(may)?treats?|usedfor|drugdisease|治疗|适应[症证])$`), meaning{Indication, false}},
	{regexp.MustCompile(`^((may)?(be|is)?treated(by|with)|治疗药物|药物治疗)$`), meaning{Indication, true}},
	{regexp.MustCompile(`^((has)?(side|adverse)(effect|event|reaction)s?|causes|induces|cid|ade|不良反应|副作用)$`), meaning{SideEffect, false}},
	{regexp.MustCompile(`^((caused|induced)by|sideeffectof|(ade|sideeff)drug)$`), meaning{SideEffect, true}},
	{regexp.MustCompile(`^(interactswith|(drug)?interaction|ddi|相互作用)$`), meaning{Interaction, false}},
	{regexp.MustCompile(`^((has)?(drug)?class|isa|(subclass|member|type|kind)of|belongsto|(has|contains)(active)?ingredient|属于|类别)$`), meaning{KindOf, false}},
	{regexp.MustCompile(`^(sameas|synonym(of)?|alias|同义词|别名)$`), meaning{Synonym, false}},
}

var (
	drugType = regexp.MustCompile(`(?i)^(drugs?|chemical(entity)?|medications?|medicine|compound|药物|药品)$`)
	marks    = regexp.MustCompile(`[^\p{L}\p{N}]`)
)

func bare(name string) string { return marks.ReplaceAllString(graph.Fold(name), "") }

func meaningOf(relation string, given map[string]Role) meaning {
	if role, ok := given[relation]; ok {
		return meaning{role, false}
	}
	for _, m := range meanings {
		if m.pattern.MatchString(bare(relation)) {
			return m.meaning
		}
	}
	return meaning{}
}

func checkRoles(given map[string]Role) error {
	for _, relation := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(roles, given[relation]) {
			return fmt.Errorf("a relation's role is one of %s, and not %q", strings.Trim(fmt.Sprint(roles), "[]"), given[relation])
		}
	}
	return nil
}
