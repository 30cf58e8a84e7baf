package worldfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/throng/throng/internal/failure"
)

const fixture = "testdata/format-1.toml"

var someAuthority = strings.Repeat("a", 52)

func readText(t *testing.T, folder, text string) (*File, error) {
	t.Helper()
	path := filepath.Join(folder, Name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func fixtureText(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile(fixture)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestFormatOneOpensWhole(t *testing.T) {
	f, err := Read(fixture)
	if err != nil {
		t.Fatal(err)
	}
	got := filepath.ToSlash(fmt.Sprintln(f.World, f.Authority, f.GameVersion, f.CellSize, f.Rules, f.Files, f.Network, f.Admin, f.Log.Format, f.LogLevel, f.PublicRanges))
	want := "meadow " + someAuthority + " 1.0 400 {true 2} " +
		"{testdata/authority.key testdata/keys/operator.key testdata/operator.ticket testdata/meadow.store testdata/peers.json} " +
		"{:443 [seed.example.org:4700 https://example.org/meadow.json] 12500000 25000000 testdata/both.pem testdata/both.pem true false [] true [198.18.0.0/15]} " +
		"{10.0.0.2:4780 testdata/admin.token} json WARN [198.18.0.0/15]\n"
	if got != want {
		t.Errorf("read\n%swant\n%s", got, want)
	}
}

func TestEditorsChangeNothing(t *testing.T) {
	folder, text := t.TempDir(), fixtureText(t)
	want, _ := readText(t, folder, text)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, saved := range map[string]string{
		"BOM": "\ufeff" + text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": wide, "no last newline": strings.TrimSpace(text),
	} {
		if got, err := readText(t, folder, saved); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", name, got, err)
		}
	}
}

func TestAWrongSettingIsBlamedOnItsLine(t *testing.T) {
	text := fixtureText(t)
	for _, c := range []struct{ key, line, want string }{
		{"lan", "lann = true", `no setting "network.lann"`},
		{"lan", `lan = "yes"`, "give true or false"},
		{"lan", "lan = yes", ""},
		{"lan", "LISTEN = ':1'", "lower case"},
		{"store", `store = "~/w"`, "without ~"},
		{"lan", "listen = ':1'", "already"},
		{"upstream", `upstream = "1 MB"`, "give a whole number"},
		{"upstream", "upstream = 1.5", "give a whole number"},
		{"upstream", "upstream = 100", "bytes a second"},
		{"downstream", "downstream = -1", "bytes a second"},
		{"join", `join = "seed.example.org:4700"`, "give a list"},
		{"join", `join = ["seed.example.org"]`, "seed.example.org"},
		{"public_ranges", `public_ranges = ["10.0.0.0"]`, "prefix length"},
		{"world", "world = 7", "text in quotes"},
		{"world", `world = ["a"]`, "text in quotes"},
		{"world", `world = ""`, "name"},
		{"world", `world = "meadow`, ""},
		{"authority", `authority = "abc"`, "52 characters"},
		{"cell_size", "cell_size = nan", "give one from"},
		{"operators_needed", "operators_needed = 65", "from 0 to 64"},
		{"store", `store = ""`, "name a file"},
		{"peers", `peers = "./meadow.store"`, "used for files.store"},
		{"level", `level = "loud"`, `"debug"`},
	} {
		at := regexp.MustCompile(`(?m)^` + c.key + ` = .*$`).FindStringIndex(text)
		where := fmt.Sprintf("%s, line %d: ", Name, 1+strings.Count(text[:at[0]], "\n"))
		_, err := readText(t, t.TempDir(), strings.ReplaceAll(text[:at[0]]+c.line+text[at[1]:], "\n", "\r\n"))
		if !errors.Is(err, failure.ErrInvalid) || !strings.Contains(err.Error(), where) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v; want %s%s", c.line, err, where, c.want)
		}
	}
}

func TestAMissingLineOpensNothing(t *testing.T) {
	for key, want := range map[string]string{"authority": "names no authority", "token_file": "needs a token_file", "tls_key": "tls_key"} {
		_, err := readText(t, t.TempDir(), strings.Replace(fixtureText(t), "\n"+key+" =", "\n#", 1))
		if !errors.Is(err, failure.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("without %s: %v", key, err)
		}
	}
}

func TestANewerFormatIsRefusedAsSuch(t *testing.T) {
	if _, err := readText(t, t.TempDir(), "format = 2\nnovelty = true\n"); !errors.Is(err, failure.ErrVersion) {
		t.Error(err)
	}
}

func TestANewFileKeepsAnyNameAndItsExamplesAreValid(t *testing.T) {
	const world = "a \"b\" \\ $ADMIN <é>\n[log]\x7f\x1b"
	text := string(Text(world, someAuthority, DefaultListen, DefaultAdmin))
	for _, text := range []string{text, regexp.MustCompile(`(?m)^#(\w)`).ReplaceAllString(text, "$1")} {
		if f, err := readText(t, t.TempDir(), text); err != nil || f.World != world {
			t.Errorf("%+v, %v", f, err)
		}
	}
}
