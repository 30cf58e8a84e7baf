package baseline

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	markdownCode = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	codeWord     = regexp.MustCompile(`--[\w-]+|[a-z]+(-[a-z]+)+|\w+`)
	// These pages are for those who work on Throng, or implement it again.
	innerPage = regexp.MustCompile(`(architecture|contributing|protocol|figures)\.md$`)
)

// Words returns the names and flags in the examples, and in the code on the pages for users. Root is the module's folder.
func Words(t *testing.T, root string) map[string]bool {
	t.Helper()
	words := map[string]bool{}
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*/*.go", "*/example*_test.go"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern)) // The patterns are well formed.
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			code := string(text)
			if innerPage.MatchString(path) {
				continue
			} else if filepath.Ext(path) == ".md" {
				code = strings.Join(markdownCode.FindAllString(code, -1), " ")
			}
			for _, word := range codeWord.FindAllString(code, -1) {
				words[word] = true
			}
		}
	}
	return words
}
