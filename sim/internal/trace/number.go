package trace

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// grouped matches a number whose one mark could separate thousands as well as decimals.
var grouped = regexp.MustCompile(`^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$`)

// A numberReader holds a file to one decimal mark, which any of its numbers may prove.
type numberReader struct {
	mark      byte // Zero until a number has had one.
	first     string
	firstLine int
	proven    bool
}

func (r *numberReader) read(text string, line int) (float64, error) {
	text = strings.Replace(text, "\u2212", "-", 1)
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	// ParseFloat also takes NaN, infinity and hexadecimal.
	if err != nil || strings.Trim(text, "0123456789+-.,eE") != "" {
		return 0, errors.New("which is not a plain number; write it like 1234.5, with no unit or thousands separator")
	}
	at := strings.IndexAny(text, ".,")
	if at < 0 {
		return value, nil
	}
	if r.mark == 0 {
		r.mark, r.first, r.firstLine = text[at], text, line
	}
	if text[at] != r.mark {
		return 0, fmt.Errorf("but line %d has %.40q; use one decimal mark and no thousands separator", r.firstLine, r.first)
	}
	r.proven = r.proven || !grouped.MatchString(text)
	return value, nil
}

// ambiguity is asked once all rows are read. A point is taken as decimal, except between
// semicolons, which come from the places that group thousands with it.
func (r *numberReader) ambiguity(separator rune) error {
	if r.mark == 0 || r.proven || r.mark == '.' && separator != ';' {
		return nil
	}
	return atLine(r.firstLine, fmt.Errorf(
		"the mark in %q may set off decimals or thousands, and no other number tells which; add a 0 to it if decimals, or remove the marks",
		r.first))
}
