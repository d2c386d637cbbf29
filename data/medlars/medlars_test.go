package medlars

import (
	"bufio"
	"iter"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/medley/medley/data/input"
)

func linesOf(text string) iter.Seq2[input.Line, error] {
	return input.Lines(bufio.NewReader(strings.NewReader(text)), "f")
}

const sample = ".I 1\r\n.T\r\nA title\r\n.A\r\nan author\r\n.W\r\nwrapped   \r\n  text .\r\n.5 mg\r\n.I 2\r\n.W\r\n.I\r\n.W\r\nx\r\n.I 4\r\nstray\r\n.I 5\r\n.W\r\nlast"

func TestRead(t *testing.T) {
	var got []string
	for doc, err := range Read(linesOf(sample)) {
		if got = append(got, doc.ID+"="+doc.Text); err != nil {
			got[len(got)-1] = err.Error()[:4]
		}
	}
	if diff := cmp.Diff([]string{"1=A title\nwrapped text . .5 mg", "2=", "f:12", "f:16", "5=last"}, got); diff != "" || !Looks([]byte(sample)) {
		t.Error(diff)
	}
}

func TestReadJudgements(t *testing.T) {
	for _, text := range []string{"1 0 a 1\n\n1  0  b 0\n2 Q0 c 1 ", "query-id\tcorpus-id\tscore\n1\ta\t1\n2\tc\t1", "score;query;doc;by\n1;1;a;x\n1;2;c;y", "qid,doc\n\"1\", a\n2,c\n,,"} {
		if got, err := ReadJudgements(linesOf(text), "f"); err != nil || !cmp.Equal(got, Judgements{"1": {"a": 1}, "2": {"c": 1}}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"": "no record", "1 0 a 0": "no record", "1 0 a 1\n1 0 b": "f:2", "1 a yes": "f:1", "1": "f:1", "query,x,y": "f:1"} {
		if _, err := ReadJudgements(linesOf(text), "f"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", text, err)
		}
	}
}

func FuzzReaders(f *testing.F) {
	f.Add(sample)
	f.Add("1 0 a 1")
	f.Fuzz(func(t *testing.T, text string) {
		for doc, err := range Read(linesOf(text)) {
			if err == nil && doc.ID == "" {
				t.Fatal("a record has no id")
			}
		}
		if gold, err := ReadJudgements(linesOf(text), "f"); (err == nil) == (len(gold) == 0) {
			t.Fatal(gold, err)
		}
	})
}
