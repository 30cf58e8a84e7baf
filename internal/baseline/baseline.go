// Package baseline holds what has been released to a recorded list. It is for tests. It imports nothing of Throng's.
package baseline

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "add what is new to the baseline")

// Check fails if the file has a line that is no longer offered, which is a break, or lacks one that the user docs show.
// With -record it adds those. It never removes a line, since programs outlast the docs that they followed.
func Check(t *testing.T, path string, offered []string, shown func(line string) bool) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	gone, added := Compare(recorded, offered)
	added = slices.DeleteFunc(added, func(line string) bool { return !shown(line) })
	for _, line := range gone {
		t.Errorf("programs may depend on this, and it is gone or has changed: %s", line)
	}
	if !*record {
		for _, line := range added {
			t.Errorf("the docs show this; keep it for good by running the test with -record: %s", line)
		}
		return
	}
	all := slices.Sorted(slices.Values(append(recorded, added...)))
	if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Compare returns the lines that only the first has, and those that only the second has.
func Compare(recorded, offered []string) (gone, added []string) {
	without := func(these, those []string) []string {
		return slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(those, line) })
	}
	return without(recorded, offered), without(offered, recorded)
}
