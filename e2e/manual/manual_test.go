package manual

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/throng/throng/internal/baseline"
)

const root = "../.."

func squeezed(code string) string { return strings.Join(strings.Fields(code), " ") }

func TestEveryBlockOfCodeIsChecked(t *testing.T) {
	paths, _ := filepath.Glob(root + "/examples/*/*.go")
	var compiled []string
	for _, path := range paths {
		code, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		compiled = append(compiled, squeezed(string(code)))
	}
	// The tests of cmd/throng take the first three. Those of the bindings and the browsers run one block of each other page.
	runElsewhere := []string{"sh", "toml", "csv", "c.md c", "csharp.md csharp", "godot.md gdscript", "web.md html"}
	for _, page := range baseline.Pages(t, root) {
		for _, block := range page.Blocks() {
			var ok bool
			switch block.Language {
			case "go":
				ok = slices.ContainsFunc(compiled, func(file string) bool { return strings.Contains(file, squeezed(block.Code)) })
			case "json":
				ok = json.Valid([]byte(block.Code))
			default:
				ok = block.Language == "text" || slices.Contains(runElsewhere, block.Language) || slices.Contains(runElsewhere, filepath.Base(page.Path)+" "+block.Language)
			}
			if !ok {
				t.Errorf("%s: nothing compiles or runs this:\n%s", page.Path, block.Code)
			}
		}
	}
}

var (
	link       = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInName  = regexp.MustCompile(`[^\w -]`)
	ownProgram = regexp.MustCompile(`\bgo (?:run|test|doc(?: -all)?) (\./[\w/]*)`)
)

func TestLinksAndProgramsExist(t *testing.T) {
	pages, anchors := baseline.Pages(t, root), map[string]bool{}
	for _, page := range pages {
		for _, title := range heading.FindAllStringSubmatch(page.Prose(), -1) {
			anchors[page.Path+"#"+strings.ReplaceAll(notInName.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")] = true
		}
	}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page.Prose(), -1) {
			target := page.Path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page.Path), match[1])
			}
			if _, err := os.Stat(target); err != nil || match[2] != "" && !anchors[target+"#"+match[2]] {
				t.Errorf("%s: %s leads nowhere", page.Path, match[0])
			}
		}
		for _, match := range ownProgram.FindAllStringSubmatch(page.Text, -1) {
			if _, err := os.Stat(filepath.Join(root, match[1])); err != nil {
				t.Errorf("%s: %v", page.Path, err)
			}
		}
	}
}
