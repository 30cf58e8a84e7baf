package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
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

const degrees = "degrees"

var (
	columnNamed = map[string]column{"t": columnT, "time": columnT, "id": columnID, "x": columnX, "y": columnY, "z": columnZ}
	seconds     = []string{"", "s", "sec", "secs", "seconds"}
	metres      = []string{"", "m", "metres", "meters"}
	// otherUnits tell x_cm, which is refused, from x_velocity, which is another column.
	otherUnits = []string{"ms", "us", "ns", "min", "mm", "cm", "km", "ft", "px"}
	factors    = map[string]string{"ms": "0.001", "us": "1e-6", "ns": "1e-9", "min": "60", "mm": "0.001", "cm": "0.01", "km": "1000", "ft": "0.3048"}
	camelUnit  = regexp.MustCompile(`^(.*[a-z])(Ms|Us|Ns|Mm|Cm|Km|Ft)$`)
	// A column with such a name is hardly ever in seconds, or in metres.
	counted, onGlobe = regexp.MustCompile(`frame|tick|step`), regexp.MustCompile(`^(lat|lon|lng|long|latitude|longitude)$`)
	// separators has blanks last, because spaces also stand beside the others.
	separators = []rune{',', ';', '\t', '|', blanks}
)

// A header says how the rows below it are laid out.
type header struct {
	*reading
	separator rune
	names     []string
	field     map[column]int
	fault     error // Matters only if this line turns out to be the header.
}

func (r *reading) readHeader(line string, separator rune) *header {
	h := &header{reading: r, separator: separator, field: map[column]int{}}
	h.names, _ = split(line, separator) // A line that does not split has no columns.
	for i, name := range h.names {
		c, known := r.identify(name)
		if !known {
			continue
		}
		if earlier, twice := h.field[c]; twice {
			h.fault = fmt.Errorf("both %.40q and %.40q could be the column %v; name one, as in --columns %v=NAME", h.names[earlier], name, c, c)
		}
		h.field[c] = i
	}
	h.fault = cmp.Or(h.fault, h.checkUnits())
	return h
}

// checkUnits sees that a unit other than seconds and metres has its scale, and that one scale fits x, y and z.
func (h *header) checkUnits() error {
	axis, axisUnit := "", ""
	for c := range columns {
		i, found := h.field[c]
		if !found || c == columnID || i >= len(h.names) {
			continue
		}
		_, unit := splitUnit(h.names[i])
		factor, known := factors[unit]
		switch name := h.names[i]; {
		case c == columnT && h.TimeScale == 0 && !slices.Contains(seconds, unit):
			return fmt.Errorf("the column %.40q is in %.40q; give the seconds in one of those, as in --time-scale %s", name, unit, cmp.Or(factor, "1/25"))
		case c == columnT:
		case unit == degrees || unit == "deg" || unit == "°":
			return fmt.Errorf("the column %.40q is in degrees; project the trace to metres first", name)
		case axisUnit != "" && unit != "" && unit != axisUnit && (known || !slices.Contains(metres, axisUnit) || !slices.Contains(metres, unit)):
			return fmt.Errorf("the columns %.40q and %.40q are in different units; convert one", axis, name)
		case h.SpaceScale == 0 && !slices.Contains(metres, unit):
			return fmt.Errorf("the column %.40q is in %.40q; give the metres in one of those, as in --space-scale %s", name, unit, cmp.Or(factor, "0.01"))
		case unit != "":
			axis, axisUnit = name, unit
		}
	}
	return nil
}

// splitUnit reads names such as "x (m)", "x/m", "time_s" and "timeMs". Some names tell their unit by themselves.
func splitUnit(whole string) (name, unit string) {
	name = strings.ToLower(camelUnit.ReplaceAllString(whole, "${1}_$2"))
	if at := strings.IndexAny(name, "([/"); at >= 0 {
		name, unit = name[:at], strings.Trim(name[at+1:], ")] ")
	} else if at := strings.LastIndex(name, "_"); at >= 0 && slices.Contains(slices.Concat(seconds, metres, otherUnits), name[at+1:]) {
		name, unit = name[:at], name[at+1:]
	}
	if name = strings.TrimSpace(name); unit == "" && onGlobe.MatchString(name) {
		unit = degrees
	}
	return name, cmp.Or(unit, counted.FindString(name))
}

// identify lets a column that has been named have no other name.
func (r *reading) identify(whole string) (c column, known bool) {
	name, _ := splitUnit(whole)
	for c := range columns {
		if given := r.columns.named[c]; given != "" && (given == strings.ToLower(whole) || given == name) {
			return c, true
		}
	}
	c, known = columnNamed[name]
	_, renamed := r.columns.named[c]
	return c, known && !renamed
}

func (h *header) missing() (names []string) {
	for c := range columnZ {
		if _, found := h.field[c]; !found {
			names = append(names, c.String())
		}
	}
	if _, found := h.field[columnZ]; !found && h.columns.named[columnZ] != "" {
		names = append(names, columnZ.String())
	}
	return names
}

// A headerSearch passes over titles and comments, and remembers the line that came closest.
type headerSearch struct {
	*reading
	closest     *header
	closestLine int
	// commented is a header behind a comment mark. It may be prose about the columns, so it holds
	// only if rows follow with no plain header first.
	commented *header
	// With numbered columns, the last line before the rows, which may name their units.
	above     string
	aboveLine int
}

// headerWithin bounds the lines searched, so that a large file with no header is refused at once.
const headerWithin = 1000

// try looks at one line. It returns the header once that is known, and whether the line is a row.
func (s *headerSearch) try(number int, line string) (found *header, isRow bool, err error) {
	line, comment := uncomment(line)
	if len(s.columns.numbered) > 0 {
		return s.tryNumbered(number, line, comment)
	}
	for _, separator := range separators {
		h := s.readHeader(line, separator)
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
			return nil, false, atLine(number, errors.New("a row comes before any header; put a line such as t,id,x,y above it, or number the columns, as in --columns t=1,id=2,x=3,y=4"))
		}
		return nil, false, s.failure()
	}
	if number >= headerWithin {
		return nil, false, s.failure()
	}
	return nil, false, nil
}

// tryNumbered takes the first row as the pattern for the rest, and so passes over a header too.
func (s *headerSearch) tryNumbered(number int, line string, comment bool) (found *header, isRow bool, err error) {
	timed := false
	// A comma may be a decimal mark, so any other separator that fits goes first.
	for _, separator := range []rune{';', '\t', '|', blanks, ','} {
		h := &header{reading: s.reading, separator: separator, field: s.columns.numbered}
		fields, _ := split(line, separator)
		if comment || separator == blanks && slices.ContainsFunc(fields, func(field string) bool { return strings.HasSuffix(field, ",") }) {
			continue
		}
		if _, _, err := (&header{reading: s.reading, field: h.field, names: fields}).readRow(fields, &numberReader{}, number); err != nil && !errors.Is(err, errNoSample) {
			timed = timed || len(fields) > max(2, h.field[columnT]) && isNumeric(fields[h.field[columnT]])
			continue
		}
		if h.names, _ = split(s.above, separator); len(h.names) == len(fields) {
			err = atLine(s.aboveLine, h.checkUnits())
		}
		h.names = make([]string, len(fields))
		return h, true, err
	}
	if timed || !comment && looksLikeRow(line) || number >= headerWithin {
		return nil, false, atLine(number, errors.New("the columns that were numbered do not hold a time, an id and a position here; start a title with #"))
	}
	if strings.TrimSpace(line) != "" {
		s.above, s.aboveLine = line, number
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
	return atLine(s.closestLine, fmt.Errorf("the header has no column %s; say which it is, as in --columns %s=NAME",
		strings.Join(s.closest.missing(), " or "), s.closest.missing()[0]))
}

// atLine passes nil through.
func atLine(number int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", number, err)
}
