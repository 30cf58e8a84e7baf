// Package tomlfile reads TOML that people write, and gives each error the line that it is about. It imports only from internal.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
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

// Read decodes a file into a struct whose fields have toml tags, and refuses keys that it lacks.
func Read(path string, into any) (*Source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // It has only been read.
	return Decode(path, file, into)
}

// Decode is Read for text that is in no file. It fills in the rest before it refuses an unknown key, so that
// the caller can first check the file's format.
func Decode(name string, from io.Reader, into any) (*Source, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("%w, %w: %s has over %d bytes", failure.ErrInvalid, failure.ErrTooLarge, name, MaxSize)
	}
	s := &Source{name: name, lines: map[string]int{}}
	keys := indexer{Source: s, text: text, line: 1}
	if keys.index(reflect.TypeOf(into)); keys.freeKeys > maxFreeKeys {
		return nil, keys.refusal
	}
	err = toml.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return nil, s.at(line, "%.300s", reword(wrong, text, reflect.TypeOf(into)))
	}
	if err != nil {
		return nil, s.at(0, "%.300v", err)
	}
	return s, keys.refusal
}

// Has reports whether the file sets a key.
func (s *Source) Has(key string) bool { return s.lines[key] != 0 }

// Errorf blames a key's line, or that of its table if the key is missing.
func (s *Source) Errorf(key, format string, args ...any) error {
	nearest := key
	for !s.Has(nearest) && strings.Contains(nearest, ".") {
		nearest = nearest[:strings.LastIndex(nearest, ".")]
	}
	return s.at(s.lines[nearest], "%.80s: %s", key[strings.LastIndex(key, ".")+1:], fmt.Sprintf(format, args...))
}

func (s *Source) at(line int, format string, args ...any) error {
	where := s.name
	if line > 0 {
		where += ", line " + strconv.Itoa(line)
	}
	return fmt.Errorf("%w: %s: %s", failure.ErrInvalid, where, fmt.Sprintf(format, args...))
}

var mismatch = regexp.MustCompile(`^cannot (?:decode|store) (?:TOML|an?) ([\w -]+?) in(?:to)? `)

// reword names the cause in the writer's terms, and takes Go's types out of a message.
func reword(err *toml.DecodeError, text []byte, root reflect.Type) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if match := mismatch.FindStringSubmatch(message); match != nil {
		return fmt.Sprintf("%.80s: give %s, not this %s", strings.Join(err.Key(), "."), describe(typeAt(root, err.Key())), match[1])
	}
	line, column := err.Position()
	rest := bytes.SplitN(text, []byte("\n"), line+1)[line-1]
	switch r, size := utf8.DecodeRune(rest[min(column-1, len(rest)):]); {
	case r == utf8.RuneError && size == 1, r == 0:
		return "this is not UTF-8; save the file in that encoding"
	case size > 1:
		return fmt.Sprintf("%#U cannot stand here; type plain spaces, quotes and digits", r)
	case strings.Contains(message, "escape"):
		return message + `; put a path with backslashes in single quotes, as in 'C:\game'`
	}
	return message
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Struct {
			return "tables in [[double brackets]]"
		}
		return "a list of texts in brackets"
	case reflect.Int:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return `text in quotes, such as "30s" for a time`
	}
	return "a [table]"
}

// typeAt follows a key as far as it leads.
func typeAt(t reflect.Type, key []string) reflect.Type {
	for _, name := range key {
		inner, _ := typeIn(t, strings.ToLower(name))
		if inner == nil {
			break
		}
		t = inner
	}
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
