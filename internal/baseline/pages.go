package baseline

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A Page is one of the manual's.
type Page struct{ Path, Text string }

// Pages returns the README, the changelog and all under docs. Root is the module's folder.
func Pages(t *testing.T, root string) (pages []Page) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, _ := filepath.Glob(filepath.Join(root, pattern)) // The patterns are well formed.
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			pages = append(pages, Page{path, strings.ReplaceAll(string(text), "\r\n", "\n")})
		}
	}
	return pages
}

// A Block is a piece of code on a page.
type Block struct{ Language, Code string }

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// Blocks returns the page's code.
func (p Page) Blocks() (blocks []Block) {
	for _, match := range fenced.FindAllStringSubmatch(p.Text, -1) {
		blocks = append(blocks, Block{match[1], match[2]})
	}
	return blocks
}

// Prose returns the page without its blocks.
func (p Page) Prose() string { return fenced.ReplaceAllString(p.Text, "") }
