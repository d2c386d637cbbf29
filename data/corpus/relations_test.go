package corpus

import (
	"strings"
	"testing"

	"github.com/medley/medley/data"
	"github.com/medley/medley/progress"
)

const (
	semevalSample = "7\t\"The \"µ\" <e1>burst</e1> came from <e2>water</e2>s.\"\nCause-Effect(e2,e1)\nComment: plain\n\n" +
		"8\t\"<e1>A</e1> <e2>b</e2>\"\nOther\nComment:\n"
	pgrHeader = "FILE_ID\tSENTENCE\tGENE\tPHENOTYPE\tGENE_ID\tGENE_START_POSITION\tGENE_END_POSITION\t" +
		"PHENOTYPE_START_POSITION\tPHENOTYPE_END_POSITION\tRELATION\tCONFIRMATION (CORRECT(C) | INCORRECT(I))\n"
	pgrSample  = pgrHeader + "12\t\"Low\" TP53 in tumor\tTP53\ttumor\t7157\t6\t10\t14\t19\tFALSE\tI\n12\tTP53 tumor\tTP53\ttumor\t\t0\t4\t5\t10\tFalse\t\n"
	gidsSample = "m1\tm2\tÉva\tYork\tborn_in\tÉva left Yorkshire. In York, Éva was born. ###END### \nm3\tm4\tAl\tRome\tNA\tAl's Romeo ###END###\n"
)

func TestRelationCorporaGiveTheSameDocumentsHoweverTheyWereSaved(t *testing.T) {
	for sample, want := range map[string]string{
		semevalSample: `{"id":"7","text":"The \"µ\" burst came from waters.","entities":[{"id":"e1","label":"Entity","spans":[[8,13]],"text":"burst"},` +
			`{"id":"e2","label":"Entity","spans":[[24,29]],"text":"water"}],"relations":[{"label":"Cause-Effect","head":"e2","tail":"e1"}],"comment":"plain"}` + "\n" +
			`{"id":"8","text":"A b","entities":[{"id":"e1","label":"Entity","spans":[[0,1]],"text":"A"},{"id":"e2","label":"Entity","spans":[[2,3]],"text":"b"}]}`,
		pgrSample: `{"id":"f:2","text":"\"Low\" TP53 in tumor","entities":[{"id":"T1","label":"Gene","spans":[[6,10]],"text":"TP53","concept":"7157"},` +
			`{"id":"T2","label":"Phenotype","spans":[[14,19]],"text":"tumor"}],"relations":[{"label":"Gene-Phenotype","head":"T1","tail":"T2"}],"split_group":"12","distant_label":false}` + "\n" +
			`{"id":"f:3","text":"TP53 tumor","entities":[{"id":"T1","label":"Gene","spans":[[0,4]],"text":"TP53"},{"id":"T2","label":"Phenotype","spans":[[5,10]],"text":"tumor"}],"split_group":"12"}`,
		gidsSample: `{"id":"f:1","text":"Éva left Yorkshire. In York, Éva was born.","entities":[{"id":"T1","label":"Subject","spans":[[29,32]],"text":"Éva","concept":"m1"},` +
			`{"id":"T2","label":"Object","spans":[[23,27]],"text":"York","concept":"m2"}],"relations":[{"label":"born_in","head":"T1","tail":"T2"}],"split_group":"m1 m2"}` + "\n" +
			`{"id":"f:2","text":"Al's Romeo","entities":[{"id":"T1","label":"Subject","spans":[[0,2]],"text":"Al","concept":"m3"},{"id":"T2","label":"Object","spans":[[5,9]],"text":"Rome","concept":"m4"}],"split_group":"m3 m4"}`,
	} {
		fromSpreadsheet := strings.NewReplacer("\"Low\" TP53 in tumor", `"""Low"" TP53 in tumor"`, "\t14\t", "\t14.0\t").Replace(sample)
		for _, contents := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\t\r\n") + "\r\n", zipped(sample), fromSpreadsheet} {
			if got := asJSON(ReadLabelled(oneFile(t, contents), Auto, progress.Reporter{})); got != want {
				t.Errorf("%q gave\n%s", contents, got)
			}
		}
	}
}

func TestRelationCorporaNameTheirFaultsByLine(t *testing.T) {
	for contents, want := range map[string]string{
		semevalSample + "9\t\"<e1>Zorblat</e1> <e2>b</e2>\"\n":               "f:8: the sentence has no relation",
		semevalSample + "9\t\"<e1>Zorblat</e1> <e1>b</e1>\"\nOther":          "f:8: the sentence needs each of",
		semevalSample + "9\t\"</e1>Zorblat<e1> <e2>b</e2>\"\nOther":          "f:8: entity e1: span",
		semevalSample + "9\t\"<e1>Zorblat</e1> <e2>b</e2>\"\nCause-Effect\n": "f:9: expected Other, or a relation with its direction",
		pgrSample + "1\tZorblat a\tZorblat\ta\t\t0\t7\t8\t9\tmaybe":          "f:4: RELATION must be True or False",
		pgrSample + "1\tZorblat a\tZorblat\ta\t\t1\t7\t8\t9\tTrue":           "f:4: GENE: its text is not what stands at",
		strings.ReplaceAll(pgrSample, "\t", ";"):                             "f:1: PGR's columns are parted by tabs",
		gidsSample + "a\tb\tZorblat\tc\tNA\tZorblat c":                       "f:3: expected two ids",
		gidsSample + "a\tb\tZorblat\tc\tNA\tZorblat ###END###":               "f:3: the text lacks one of the two names",
	} {
		if _, err := Collect(ReadLabelled(oneFile(t, contents), Auto, progress.Reporter{})); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Zorblat") {
			t.Errorf("%q gave %v", contents, err)
		}
	}
}

func TestSemEvalSentencesNeedNoRelationToBePredicted(t *testing.T) {
	if got := show(Read(oneFile(t, "1\t\"<e1>a</e1> <e2>b</e2>\"\n2\t\"c\"\n3\t\"<e2>d</e2> <e1>e</e1>\""), Auto)); got !=
		"\"a b\" Entity[[0 1]]a Entity[[2 3]]b\nf:2: the sentence needs each of <e1>, </e1>, <e2> and </e2> once\n\"d e\" Entity[[2 3]]e Entity[[0 1]]d" {
		t.Errorf("got %s", got)
	}
}

func FuzzRelationCorpora(f *testing.F) {
	for _, seed := range []string{semevalSample, pgrSample, gidsSample} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, contents string) {
		files := oneFile(t, contents)
		for _, format := range []Format{SemEval, PGR, GIDS} {
			for doc, err := range Read(files, format) {
				if fault := data.CheckEntities([]data.Document{doc}); err == nil && (fault != nil || doc.Relations != nil && len(doc.Entities) != 2) {
					t.Errorf("as %s: %+v, %v", format, doc, fault)
				}
			}
		}
	})
}
