package recipes

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestThePageShowsThisCode(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("../../docs/recipes.md"), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no code")
	}
	for _, block := range blocks {
		if !strings.Contains(read("recipes.go"), block[1]) {
			t.Errorf("recipes.go lacks this:\n%s", block[1])
		}
	}
}
