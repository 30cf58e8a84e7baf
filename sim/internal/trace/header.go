package trace

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A column is one of those that are read. All before columnZ are required.
type column int

const (
	columnT column = iota
	columnID
	columnX
	columnY
	columnZ
	columns
)

func (c column) String() string { return [columns]string{"t", "id", "x", "y", "z"}[c] }

var (
	columnNamed = map[string]column{"t": columnT, "time": columnT, "id": columnID, "x": columnX, "y": columnY, "z": columnZ}
	seconds     = []string{"", "s", "sec", "secs", "seconds"}
	metres      = []string{"", "m", "metres", "meters"}
	// otherUnits tell x_cm, which is refused, from x_velocity, which is another column.
	otherUnits = []string{"ms", "us", "ns", "min", "mm", "cm", "km", "ft", "px"}
	// separators has blanks last, because spaces also stand beside the others.
	separators = []rune{',', ';', '\t', '|', blanks}
)

// A header says how the rows below it are laid out.
type header struct {
	separator rune
	names     []string
	field     map[column]int
	fault     error // Matters only if this line turns out to be the header.
}

func readHeader(line string, separator rune) *header {
	h := &header{separator: separator, field: map[column]int{}}
	h.names, _ = split(line, separator) // A line that does not split has no columns.
	for i, name := range h.names {
		c, unit, known := identify(name)
		if !known {
			continue
		}
		if earlier, twice := h.field[c]; twice {
			h.fault = fmt.Errorf("both %.40q and %.40q could be the column %v; rename one", h.names[earlier], name, c)
		} else if c == columnT && !slices.Contains(seconds, unit) || c >= columnX && !slices.Contains(metres, unit) {
			h.fault = fmt.Errorf("the column %.40q is in %.40q; convert the trace to seconds and metres", name, unit)
		}
		h.field[c] = i
	}
	return h
}

// identify reads names such as "X", "x (m)", "x/m" and "time_s".
func identify(name string) (c column, unit string, known bool) {
	name = strings.ToLower(name)
	if at := strings.IndexAny(name, "([/"); at >= 0 {
		name, unit = name[:at], strings.Trim(name[at+1:], ")] ")
	} else if base, suffix, _ := strings.Cut(name, "_"); slices.Contains(slices.Concat(seconds, metres, otherUnits), suffix) {
		name, unit = base, suffix
	}
	c, known = columnNamed[strings.TrimSpace(name)]
	return c, unit, known
}

func (h *header) missing() (names []string) {
	for c := range columnZ {
		if _, found := h.field[c]; !found {
			names = append(names, c.String())
		}
	}
	return names
}

// A headerSearch passes over titles and comments, and remembers the line that came closest.
type headerSearch struct {
	closest     *header
	closestLine int
	// commented is a header behind a comment mark. It may be prose about the columns, so it holds
	// only if rows follow with no plain header first.
	commented *header
}

// headerWithin bounds the lines searched, so that a large file with no header is refused at once.
const headerWithin = 1000

// try looks at one line. It returns the header once that is known, and whether the line is a row.
func (s *headerSearch) try(number int, line string) (found *header, isRow bool, err error) {
	line, comment := uncomment(line)
	for _, separator := range separators {
		h := readHeader(line, separator)
		switch {
		case len(h.missing()) > 0:
			if len(h.field) > 1 && (s.closest == nil || len(h.field) > len(s.closest.field)) {
				s.closest, s.closestLine = h, number
			}
			continue
		case !comment:
			return h, false, atLine(number, h.fault)
		}
		h.fault, s.commented = atLine(number, h.fault), h
		return nil, false, nil
	}
	switch {
	case comment || strings.TrimSpace(line) == "":
	case s.commented != nil:
		return s.commented, true, s.commented.fault
	case looksLikeRow(line):
		if s.closest == nil {
			return nil, false, atLine(number, errors.New("a row comes before any header; put a line such as t,id,x,y above it"))
		}
		return nil, false, s.failure()
	}
	if number >= headerWithin {
		return nil, false, s.failure()
	}
	return nil, false, nil
}

// looksLikeRow reports whether a line has as many numbers as the t, x and y of a sample, and few
// words. Skipping such a line as a title could lose a sample.
func looksLikeRow(line string) bool {
	const numbersInRow = 3
	numbers, words := 0, 0
	for field := range strings.FieldsFuncSeq(line, func(r rune) bool { return slices.Contains(separators, r) }) {
		if isNumeric(field) {
			numbers++
		} else {
			words++
		}
	}
	return numbers >= numbersInRow && numbers > words
}

func (s *headerSearch) failure() error {
	if s.closest == nil {
		return errors.New("no header names the columns; start the file with a line such as t,id,x,y")
	}
	return atLine(s.closestLine, fmt.Errorf("the header has no column %s; a trace needs t, id, x and y, in seconds and metres",
		strings.Join(s.closest.missing(), " or ")))
}

// atLine passes nil through.
func atLine(number int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", number, err)
}
