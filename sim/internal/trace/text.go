package trace

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unicode"
	"unicode/utf16"
)

const (
	byteOrderMark = "\ufeff"
	// endOfFile is the Ctrl-Z with which some Windows tools end a text.
	endOfFile = "\x1a"
	// blanks, as a separator, stands for any run of spaces and tabs.
	blanks = ' '
)

// decode returns the file as text whose lines end in a line feed. Bytes that are not UTF-8 stay as
// they are: they can only be in ids and titles, which are compared but never interpreted.
func decode(data []byte) (string, error) {
	var text string
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		text = fromUTF16(data, binary.LittleEndian)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		text = fromUTF16(data, binary.BigEndian)
	default:
		text = string(data)
	}
	if strings.Contains(text, "\x00") {
		return "", errors.New("it is not plain text; unpack it, or save it as CSV in UTF-8")
	}
	// Files that were joined have a mark at the start of each part.
	text = strings.ReplaceAll(strings.TrimSuffix(text, endOfFile), byteOrderMark, "")
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), nil
}

func fromUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// uncomment returns a line without its comment mark, and whether it had one.
func uncomment(line string) (string, bool) {
	trimmed := strings.TrimSpace(line)
	for _, mark := range []string{"#", "//", "%"} {
		if rest, found := strings.CutPrefix(trimmed, mark); found {
			return rest, true
		}
	}
	return line, false
}

// split returns a line's fields, without quotes, surrounding space or empty fields at the end.
func split(line string, separator rune) ([]string, error) {
	var fields []string
	start, quoted := 0, false
	endField := func(end int) {
		field := strings.TrimSpace(line[start:end])
		if field == "" && separator == blanks {
			return
		}
		if len(field) >= 2 && field[0] == '"' && field[len(field)-1] == '"' {
			field = strings.TrimSpace(field[1 : len(field)-1])
		}
		fields = append(fields, field)
	}
	for i, r := range line {
		switch {
		case r == '"':
			quoted = !quoted
		case !quoted && (r == separator || separator == blanks && r == '\t'):
			endField(i)
			start = i + 1
		}
	}
	if quoted {
		return nil, errors.New("a quote is not closed on this line; remove it, or the line break inside it")
	}
	endField(len(line))
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields, nil
}

// isNumeric reports whether a line has digits and no word, as a row would and a title would not.
func isNumeric(line string) bool {
	return strings.ContainsFunc(line, unicode.IsDigit) && !strings.ContainsFunc(line, unicode.IsLetter)
}
