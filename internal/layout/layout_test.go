package layout

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/throng/throng/"

// A folder imports only from rows below its own. What lies inside a folder belongs to it, unless it is
// listed itself.
var rows = [][]string{
	{"cmd/throng", "examples", "bindings"},
	{"e2e"},
	{"sim"},
	{"operator"},
	{"gateway"},
	{"facade"},
	{"driver"},
	{"engine"},
	{"replication", "im", "chat", "arbitration"},
	{"im/cell", "im/bounded", "im/gossip"},
	{"im/interest", "admission"},
	{"overlay", "discovery", "priority", "flowcontrol", "worldtime"},
	{"transport"},
	{"nat"},
	{"peer"},
	{"proto"},
	{"internal"},
}

var public = []string{"facade", "sim", "operator"}

var load = sync.OnceValues(func() ([]*packages.Package, error) {
	mode := packages.NeedName | packages.NeedImports | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	return packages.Load(&packages.Config{Mode: mode, Dir: "../.."}, "./...")
})

func ours(t *testing.T) map[string]*packages.Package {
	t.Helper()
	loaded, err := load()
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatal("the module does not load:", err)
	}
	byFolder := map[string]*packages.Package{}
	for _, p := range loaded {
		byFolder[strings.TrimPrefix(p.PkgPath, module)] = p
	}
	return byFolder
}

// partOf returns the listed folder that a package lies in, and its row.
func partOf(t *testing.T, folder string) (part string, row int) {
	t.Helper()
	for i, parts := range rows {
		for _, listed := range parts {
			if (folder == listed || strings.HasPrefix(folder, listed+"/")) && len(listed) > len(part) {
				part, row = listed, i
			}
		}
	}
	if part == "" {
		t.Fatalf("%s has no place in the layout", folder)
	}
	return part, row
}

func TestImportsPointDownwards(t *testing.T) {
	for folder, p := range ours(t) {
		part, row := partOf(t, folder)
		for path := range p.Imports {
			if imported, ok := strings.CutPrefix(path, module); ok {
				if otherPart, otherRow := partOf(t, imported); otherRow <= row && otherPart != part {
					t.Errorf("%s imports %s, which is not below it", folder, imported)
				}
			}
		}
	}
}

// core returns the engine and the endpoint, and all of the module that they import.
func core(t *testing.T) map[string]*packages.Package {
	all, found := ours(t), map[string]*packages.Package{}
	var visit func(folder string)
	visit = func(folder string) {
		if found[folder] == nil {
			found[folder] = all[folder]
			for path := range all[folder].Imports {
				if imported, ok := strings.CutPrefix(path, module); ok {
					visit(imported)
				}
			}
		}
	}
	visit("engine")
	visit("transport/endpoint")
	return found
}

func TestCoreIsAStateMachine(t *testing.T) {
	allowed := []string{
		"bytes", "cmp", "crypto/ed25519", "crypto/sha256", "encoding/base32", "encoding/base64", "encoding/binary", "encoding/json", "errors", "fmt",
		"iter", "log/slog", "math", "math/bits", "math/rand/v2", "net/netip", "slices", "strconv", "strings", "time", "unicode", "unicode/utf16", "unicode/utf8",
		"crypto/cipher", "crypto/hkdf", "crypto/hmac", "golang.org/x/crypto/chacha20poly1305",
		"container/heap", "crypto/ecdh", "crypto/sha512", "filippo.io/edwards25519", "golang.org/x/crypto/blake2s", "io",
		"unique",                  // It shares memory, and nothing that a core could observe.
		"github.com/flynn/noise",  // It is handed its randomness.
		"github.com/pion/stun/v3", // For its messages, not its client.
	}
	for folder, p := range core(t) {
		for _, file := range p.Syntax {
			if ast.IsGenerated(file) {
				continue
			}
			for _, spec := range file.Imports {
				path := strings.Trim(spec.Path.Value, `"`)
				if !slices.Contains(allowed, path) && !strings.HasPrefix(path, module) && !strings.HasPrefix(path, "google.golang.org/protobuf/") {
					t.Errorf("%s imports %s", folder, path)
				}
			}
			ast.Inspect(file, func(node ast.Node) bool {
				if what := impurity(p.TypesInfo, node); what != "" {
					t.Errorf("%s: %s", p.Fset.Position(node.Pos()), what)
				}
				return true
			})
		}
	}
}

func impurity(info *types.Info, node ast.Node) string {
	switch node := node.(type) {
	case *ast.GoStmt, *ast.SelectStmt, *ast.ChanType:
		return "a goroutine or a channel"
	case *ast.RangeStmt:
		if _, ok := info.TypeOf(node.X).Underlying().(*types.Map); ok {
			return "a loop over a map, whose order differs from run to run"
		}
	case *ast.Ident:
		f, ok := info.Uses[node].(*types.Func)
		if !ok || f.Pkg() == nil || f.Signature().Recv() != nil {
			return ""
		}
		path := f.Pkg().Path()
		if path == "time" || path == "math/rand/v2" && !strings.HasPrefix(f.Name(), "New") || f.FullName() == "crypto/ed25519.GenerateKey" {
			return f.FullName() + " reads a clock or randomness that was not handed in"
		}
	}
	return ""
}

func TestEnginePartsSaySo(t *testing.T) {
	for folder, p := range ours(t) {
		top, _, _ := strings.Cut(folder, "/")
		if p.Name == "main" || top == "internal" || top == "cmd" || top == "e2e" || top == "examples" || top == "bindings" || top == "gateway" || top == "sim" || slices.Contains(public, folder) || strings.Contains(folder, "/internal/") {
			continue
		}
		if !slices.ContainsFunc(p.Syntax, func(f *ast.File) bool {
			return strings.Contains(strings.Join(strings.Fields(f.Doc.Text()), " "), "engine part, not public API")
		}) {
			t.Errorf("the comment of package %s does not say that it is an engine part", folder)
		}
	}
}

func TestPublicAPIShowsNoForeignType(t *testing.T) {
	all := ours(t)
	for _, folder := range public {
		if all[folder] == nil {
			continue
		}
		qualify := func(p *types.Package) string {
			first, _, _ := strings.Cut(p.Path(), "/")
			if strings.Contains(first, ".") && !slices.Contains(public, strings.TrimPrefix(p.Path(), module)) {
				t.Errorf("the API of %s shows a type of %s", folder, p.Path())
			}
			return p.Name()
		}
		for _, object := range all[folder].TypesInfo.Defs {
			_, isType := object.(*types.TypeName)
			if object != nil && object.Exported() && !isType && !methodOfUnexported(object) {
				types.TypeString(object.Type(), qualify)
			}
		}
	}
}

func methodOfUnexported(object types.Object) bool {
	f, ok := object.(*types.Func)
	if !ok || f.Signature().Recv() == nil {
		return false
	}
	receiver := f.Signature().Recv().Type()
	if pointer, ok := receiver.(*types.Pointer); ok {
		receiver = pointer.Elem()
	}
	named, ok := receiver.(*types.Named)
	return !ok || !named.Obj().Exported()
}

func TestGamesLinkNoTooling(t *testing.T) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedImports | packages.NeedDeps, Dir: "../.."}, "./facade")
	if err != nil {
		t.Fatal(err)
	}
	packages.Visit(loaded, nil, func(p *packages.Package) {
		for _, tooling := range []string{module + "sim", "spf13/", "bbolt", "go-libp2p-pubsub", "protocompile", "x/tools", "pion/sctp", module + "driver/channel"} {
			if strings.Contains(p.PkgPath, tooling) {
				t.Errorf("importing facade brings in %s", p.PkgPath)
			}
		}
	})
}
