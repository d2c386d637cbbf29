package recommend

import (
	"regexp"
	"slices"

	"github.com/medley/medley/models/internal/spelling"
)

// organs are those that most contraindications are about. Their disorders go by many names that share no word.
var organs = []*regexp.Regexp{
	regexp.MustCompile(`kidney|\brenal|nephr|\b(ckd|aki|esrd|e?gfr)\b|dialysis|\bura?emi|creatinine|肾|尿毒`),
	regexp.MustCompile(`\bliver|hepat|cirrho|jaundice|肝`),
	regexp.MustCompile(`heart|cardi|coronary|angina|arrhythmi|\b(chf|hf[rp]ef)\b|心`),
	regexp.MustCompile(`\blung|pulmon|pneumon|bronch|asthma|emphysema|respirat|\bcopd\b|肺|哮喘|呼吸`),
	regexp.MustCompile(`thyroid|甲状腺`),
	regexp.MustCompile(`pancrea|胰腺`),
	regexp.MustCompile(`bleed|ha?emorrhag|出血`),
	regexp.MustCompile(`pregnan|gestation|trimester|孕|妊娠`),
	regexp.MustCompile(`lactat(ion|ing)|breast.?fe|哺乳`),
}

func shareOrgan(a, b string) bool {
	a, b = spelling.Fold(a), spelling.Fold(b)
	return slices.ContainsFunc(organs, func(organ *regexp.Regexp) bool { return organ.MatchString(a) && organ.MatchString(b) })
}

// review goes through the contraindications of a drug that matched nothing, since the patient may have one
// under a name that the graph does not tie to it. It lists them, and warns of those of a condition's organ.
func (r *Recommender) review(d ranked, conditions []*concept) (unmatched []string, cautions []finding) {
	wider := r.drugs[d.drug].wider
	for i := range wider {
		facts := r.things[wider[i].thing].facts
		for j := range facts {
			f, name := &facts[j], r.things[facts[j].to].name
			if f.role != Contraindication || slices.ContainsFunc(d.cautions, func(c finding) bool { return c.fact == f }) {
				continue
			}
			unmatched = append(unmatched, name)
			for _, item := range conditions {
				if shareOrgan(item.name, name) {
					step := &Step{Head: item.name, Relation: ByOrgan, Tail: name}
					note(&cautions, finding{Related, item, bearing{drug: d.drug, route: &wider[i], fact: f}, &route{steps: []*Step{step}}})
				}
			}
		}
	}
	return union(unmatched, nil), cautions
}
