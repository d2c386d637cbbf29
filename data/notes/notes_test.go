package notes

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/medley/medley/data/input"
)

func TestAColumnByNumberLosesNoNoteToTheHeader(t *testing.T) {
	for _, c := range []struct{ contents, id, want string }{
		{"n1,Patient has asthma\nn2,Well", "", "[Patient has asthma Well]"},
		{"Smith,Fever\nJones,Well", "", "[Fever Well]"},
		{"a1,患者无发热\na2,咳嗽", "", "[患者无发热 咳嗽]"},
		{"2,Fever\n3,Well", "", "[Fever Well]"},
		{"COVID,See note\nFLU,Well", "", "[See note Well]"},
		{"who,Note\nSmith,Fever", "", "[Fever]"},
		{"HADM_ID,words\n1,Fever", "", "[Fever]"},
		{"visit,what's said\n1,Fever", "visit", "[Fever]"},
		{"0,1\nn1,Fever", "", "[Fever]"},
		{"Smith,Fever\nJones,Well", "visit", `[there is no column "visit"; it has no header, and its columns are 1 to 2]`},
	} {
		file := input.File{Path: filepath.Join(t.TempDir(), "f.csv")}
		if err := os.WriteFile(file.Path, []byte(c.contents), 0o600); err != nil {
			t.Fatal(err)
		}
		r, err := file.OpenText()
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for doc, err := range Read(file, r, Options{Text: "2", ID: c.id}) {
			if err != nil {
				doc.Text = err.Error()[len(file.Path+": "):]
			}
			got = append(got, doc.Text)
		}
		if _ = r.Close(); fmt.Sprint(got) != c.want {
			t.Errorf("%q gave %q", c.contents, got)
		}
	}
}
