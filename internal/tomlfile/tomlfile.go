// Package tomlfile reads TOML that people write, and gives each error the line that it is about.
package tomlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/throng/throng/internal/failure"
)

// MaxSize bounds a file, in bytes.
const MaxSize = 1 << 20

// A Source knows where each key of a file is. A key is written as "table.key", or "table.0.key" in an array of tables.
type Source struct {
	name  string
	lines map[string]int
}

// Read decodes a file into a struct, and refuses keys that it lacks.
func Read(path string, into any) (*Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It has only been read.
	return Decode(path, file, into)
}

// Decode is Read for text that is in no file. It returns the source with an unknown key's error too, and has then
// filled in the rest, so that the caller can first check the file's format.
func Decode(name string, from io.Reader, into any) (*Source, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("%w, %w: %s has over %d bytes", failure.ErrInvalid, failure.ErrTooLarge, name, MaxSize)
	}
	s := &Source{name: name, lines: map[string]int{}}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(into)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return s, errors.Join(s.index(text), s.at(line, "there is no setting %.80q", strings.Join(unknown.Errors[0].Key(), ".")))
	}
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return nil, s.at(line, "%s", reword(wrong, reflect.TypeOf(into)))
	}
	if err != nil {
		return nil, s.at(0, "%v", err)
	}
	return s, s.index(text)
}

// Has reports whether the file sets a key.
func (s *Source) Has(key string) bool { return s.lines[key] != 0 }

// Errorf blames a key's line, or that of its table if the key is missing.
func (s *Source) Errorf(key, format string, args ...any) error {
	nearest := key
	for !s.Has(nearest) && strings.Contains(nearest, ".") {
		nearest = nearest[:strings.LastIndex(nearest, ".")]
	}
	return s.at(s.lines[nearest], "%s: %s", key[strings.LastIndex(key, ".")+1:], fmt.Sprintf(format, args...))
}

func (s *Source) at(line int, format string, args ...any) error {
	where := s.name
	if line > 0 {
		where += ", line " + strconv.Itoa(line)
	}
	return fmt.Errorf("%w: %s: %s", failure.ErrInvalid, where, fmt.Sprintf(format, args...))
}

func (s *Source) index(text []byte) (err error) {
	var parser unstable.Parser
	parser.Reset(text)
	table, arrays := "", map[string]int{}
	for err == nil && parser.NextExpression() {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			err = s.indexPair(&parser, table, expression)
			continue
		}
		key, line := keyOf(&parser, expression)
		if err, table = s.note(key, line), key+"."; expression.Kind == unstable.ArrayTable {
			element := table + strconv.Itoa(arrays[key])
			table, s.lines[element], arrays[key] = element+".", line, arrays[key]+1
		}
	}
	return err
}

// note refuses capitals, because the decoder ignores case, and would let the later of two spellings win.
func (s *Source) note(key string, line int) error {
	if key != strings.ToLower(key) {
		return s.at(line, "there is no setting %.80q; they are in lower case", key)
	}
	s.lines[key] = cmp.Or(s.lines[key], line)
	return nil
}

func (s *Source) indexPair(parser *unstable.Parser, table string, pair *unstable.Node) error {
	key, line := keyOf(parser, pair)
	return cmp.Or(s.note(table+key, line), s.indexValue(parser, table+key+".", pair.Value()))
}

// indexValue looks into inline tables, and into arrays of them.
func (s *Source) indexValue(parser *unstable.Parser, prefix string, value *unstable.Node) (err error) {
	for i, children := 0, value.Children(); err == nil && children.Next(); i++ {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			err = s.indexPair(parser, prefix, child)
		} else if child.Kind == unstable.InlineTable {
			err = s.indexValue(parser, prefix+strconv.Itoa(i)+".", child)
		}
	}
	return err
}

func keyOf(parser *unstable.Parser, expression *unstable.Node) (key string, line int) {
	var parts []string
	for part := expression.Key(); part.Next(); {
		parts, line = append(parts, string(part.Node().Data)), parser.Shape(part.Node().Raw).Start.Line
	}
	return strings.Join(parts, "."), line
}

var mismatch = regexp.MustCompile(`^cannot (?:decode|store) (?:TOML|an?) ([\w -]+?) in(?:to)? `)

// reword takes Go's types out of a message.
func reword(err *toml.DecodeError, root reflect.Type) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	match := mismatch.FindStringSubmatch(message)
	if match == nil {
		return message
	}
	wanted := "a [table]"
	switch t := typeAt(root, err.Key()); t.Kind() {
	case reflect.Slice:
		if wanted = "a list of texts in brackets"; t.Elem().Kind() == reflect.Struct {
			wanted = "tables in [[double brackets]]"
		}
	case reflect.Int:
		wanted = "a whole number"
	case reflect.Float64:
		wanted = "a number"
	case reflect.Bool:
		wanted = "true or false"
	case reflect.String:
		wanted = `text in quotes, such as "30s" for a time`
	}
	return fmt.Sprintf("%s: give %s, not this %s", strings.Join(err.Key(), "."), wanted, match[1])
}

// typeAt follows a key as far as it leads.
func typeAt(t reflect.Type, key []string) reflect.Type {
	switch {
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Slice && len(key) > 0:
		return typeAt(t.Elem(), key)
	case t.Kind() == reflect.Map && len(key) > 0:
		return typeAt(t.Elem(), key[1:])
	case t.Kind() == reflect.Struct && len(key) > 0:
		for field := range t.Fields() {
			if strings.EqualFold(field.Tag.Get("toml"), key[0]) {
				return typeAt(field.Type, key[1:])
			}
		}
	}
	return t
}
