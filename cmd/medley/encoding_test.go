package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/text/encoding/simplifiedchinese"
)

func TestANamedEncodingGivesTheResultOfUTF8(t *testing.T) {
	convert := []string{"convert", "--to", "jsonl"}
	for name, c := range map[string]struct {
		files map[string]string
		args  []string
	}{
		"text":  {map[string]string{"a.txt": "否认高血压\n"}, convert},
		"brat":  {map[string]string{"a.txt": "否认高血压", "a.ann": "T1\t疾病 2 5\t高血压\n"}, convert},
		"notes": {map[string]string{"a.csv": "编号,病历\n1,否认高血压\n"}, []string{"convert", "--to", "jsonl", "--text", "病历"}},
		"table": {map[string]string{"a.csv": "性别,诊断\n男,高血压\n男,高血压\n女,哮喘\n女,哮喘\n"}, []string{"rules", "--itemsets", "--min-support", "0.5"}},
	} {
		run := func(encode func(string) (string, error), flags ...string) ([]byte, error) {
			dir := t.TempDir()
			for file, text := range c.files {
				if text, err := encode(text); err != nil || os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600) != nil {
					t.Fatal(file, err)
				}
			}
			command := exec.Command("medley", slices.Concat(c.args, flags, []string{"."})...)
			command.Dir = dir
			return command.Output()
		}
		gbk := simplifiedchinese.GBK.NewEncoder().String
		want, err := run(func(text string) (string, error) { return text, nil })
		if got, _ := run(gbk, "--encoding", "GBK"); err != nil || !bytes.Contains(want, []byte("高血压")) || !bytes.Equal(got, want) {
			t.Errorf("%s: got %s, want %s: %v", name, got, want, err)
		}
		if _, err := run(gbk, "--encoding", "utf8"); err == nil {
			t.Errorf("%s: GBK passed for UTF-8", name)
		}
	}
}
