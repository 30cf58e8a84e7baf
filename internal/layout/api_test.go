package layout

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/throng/throng/internal/baseline"
)

func TestPublicAPIKeepsToItsBaseline(t *testing.T) {
	var offered []string
	for folder, p := range ours(t) {
		if slices.Contains(public, folder) || strings.HasPrefix(folder, "gateway/") && !strings.Contains(folder, "internal") {
			offered = append(offered, apiOf(folder, p.Types)...)
		}
	}
	words := baseline.Words(t, "../..")
	baseline.Check(t, "testdata/api.txt", offered, func(line string) bool { return shownBy(words, line) })
}

var subject = regexp.MustCompile(`^(\S+): (?:const |var |type )?(?:\w+\.)?(\w+)`)

// shownBy reports whether the docs show a line's name. They give facade's own documentation as its reference.
func shownBy(words map[string]bool, line string) bool {
	match := subject.FindStringSubmatch(line)
	return match[1] == "facade" || words[path.Base(match[1])] && words[match[2]]
}

func TestBaselineGuardsWhatTheDocsShow(t *testing.T) {
	words := map[string]bool{"sim": true, "Advance": true, "Network": true}
	for line, shown := range map[string]bool{
		"facade: Node.Addr on a pointer func() string":     true,
		"sim: Network.Advance on a pointer func(Duration)": true,
		"sim: type Network struct":                         true,
		"sim: Network.Hidden on a pointer func()":          false,
		"gateway/globe: type Network struct":               false,
	} {
		if shownBy(words, line) != shown {
			t.Errorf("%q: shown is not %v", line, shown)
		}
	}
}

func TestBaselineTellsBreaksFromAdditions(t *testing.T) {
	const released = `package p
		type T struct{ A int }
		func (T) M(x int) {}
		type I interface{ M(int) }
		const C = 1
		var V error`
	for change, breaks := range map[[2]string]bool{
		{"A int", "A, B int"}:            false,
		{"x int", "y int"}:               false,
		{"var V", "var W, V"}:            false,
		{"A int", "B int"}:               true,
		{"A int", "A int; b []int"}:      true,
		{"x int", "x ...int"}:            true,
		{"(T) M", "(*T) M"}:              true,
		{"{ M(int) }", "{ M(int); N()}"}: true,
		{"C = 1", "C = 2"}:               true,
		{"V error", "V any"}:             true,
	} {
		if gone, _ := baseline.Compare(apiOfSource(t, released), apiOfSource(t, strings.Replace(released, change[0], change[1], 1))); len(gone) > 0 != breaks {
			t.Errorf("from %q to %q, these are gone: %q", change[0], change[1], gone)
		}
	}
}

func apiOfSource(t *testing.T, source string) []string {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", source, 0)
	if err != nil {
		t.Fatal(err)
	}
	p, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return apiOf("p", p)
}

// apiOf has a line for each thing that a program can depend on, so that only a break changes a line or takes one away.
func apiOf(folder string, p *types.Package) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, folder+": "+fmt.Sprintf(format, args...)) }
	spell := func(t types.Type) string {
		return types.TypeString(unnamed(t), func(other *types.Package) string { return strings.TrimPrefix(other.Name(), p.Name()) })
	}
	for _, name := range slices.DeleteFunc(p.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
		switch object := p.Scope().Lookup(name).(type) {
		case *types.Const:
			add("const %s %s = %s", name, spell(object.Type()), object.Val())
		case *types.Var:
			add("var %s %s", name, spell(object.Type()))
		case *types.Func:
			add("%s %s", name, spell(object.Type()))
		case *types.TypeName:
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok && object.IsAlias() && !strings.Contains(named.Obj().Pkg().Path(), ".") {
				add("type %s = %s", name, spell(named)) // Its members are Go's to change.
				continue
			}
			describeType(name, object.Type(), add, spell)
		}
	}
	return lines
}

func describeType(name string, t types.Type, add func(string, ...any), spell func(types.Type) string) {
	switch under := t.Underlying().(type) {
	case *types.Struct:
		add("type %s struct", name)
		for field := range under.Fields() {
			if field.Exported() {
				add("%s.%s %s", name, field.Name(), spell(field.Type()))
			}
		}
	default:
		add("type %s %s", name, spell(under))
	}
	if types.Comparable(t) {
		add("%s is comparable", name)
	}
	ofValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if f := method.Obj(); f.Exported() && ofValue.Lookup(nil, f.Name()) != nil {
			add("%s.%s %s", name, f.Name(), spell(f.Type()))
		} else if f.Exported() {
			add("%s.%s on a pointer %s", name, f.Name(), spell(f.Type()))
		}
	}
}

// unnamed drops the names of a function's parameters and results, on which nobody can depend.
func unnamed(t types.Type) types.Type {
	if pointer, ok := t.(*types.Pointer); ok {
		return types.NewPointer(types.Unalias(pointer.Elem()))
	}
	signature, ok := t.(*types.Signature)
	if !ok || signature.TypeParams() != nil {
		return t
	}
	strip := func(list *types.Tuple) *types.Tuple {
		var stripped []*types.Var
		for v := range list.Variables() {
			stripped = append(stripped, types.NewParam(token.NoPos, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(stripped...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(signature.Params()), strip(signature.Results()), signature.Variadic())
}
