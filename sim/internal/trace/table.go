package trace

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/throng/throng/sim/internal/course"
)

// errorCell matches a row that starts with a spreadsheet's #DIV/0! or #N/A, and is no comment.
var errorCell = regexp.MustCompile(`^#([A-Z/0]+[!?]|N/A)[,;\t|]`)

// An entity gathers the rows of one id.
type entity struct {
	id      string
	samples []sample
}

// A table takes the lines under a header.
type table struct {
	header   *header
	numbers  numberReader
	entities []*entity
	byID     map[string]*entity // Keyed by looseID.
	rows     int
}

func newTable(h *header) *table { return &table{header: h, byID: map[string]*entity{}} }

func (t *table) add(number int, line string) error {
	if _, comment := uncomment(line); comment && !errorCell.MatchString(line) {
		return t.checkComment(line)
	}
	fields, err := split(line, t.header.separator)
	if err != nil {
		return err
	}
	// Files that were joined repeat their header.
	if len(fields) == 0 || slices.Equal(fields, t.header.names) {
		return nil
	}
	if t.rows++; t.rows > maxRows {
		return fmt.Errorf("the limit is %d rows; thin the trace, or cut it into parts", maxRows)
	}
	id, s, err := t.header.readRow(fields, &t.numbers, number)
	if errors.Is(err, errNoSample) {
		return nil
	} else if err != nil {
		return err
	}
	key := looseID(id)
	e := t.byID[key]
	switch {
	case e == nil && len(t.entities) == maxEntities:
		return fmt.Errorf("the limit is %d ids, as each becomes a peer; cut the trace into parts", maxEntities)
	case e == nil:
		e = &entity{id: id}
		t.byID[key], t.entities = e, append(t.entities, e)
	case e.id != id:
		return fmt.Errorf("id %.40q may or may not be the %.40q of line %d; spell them alike, or rename one", id, e.id, e.samples[0].line)
	}
	e.samples = append(e.samples, s)
	return nil
}

// checkComment refuses a comment that could as well be a row whose id starts with the mark.
// It also refuses the header of a file that has been joined on, if that has another layout.
func (t *table) checkComment(line string) error {
	bare, _ := uncomment(line)
	if h := t.header.readHeader(bare, t.header.separator); len(h.missing()) == 0 && len(h.names) == len(t.header.names) &&
		!slices.EqualFunc(h.names, t.header.names, strings.EqualFold) {
		return errors.New("this comment is a header that differs from the first; give all parts of the file one layout")
	}
	fields, splitErr := split(line, t.header.separator)
	id, _, readErr := t.header.readRow(fields, &numberReader{}, 0)
	if splitErr == nil && readErr == nil {
		return fmt.Errorf("this may be a comment, or a row of id %.40q; remove the line, or its first mark", id)
	}
	return nil
}

func (h *header) readRow(fields []string, numbers *numberReader, line int) (id string, s sample, err error) {
	// With blanks between columns, an empty field leaves no mark, and shifts those after it.
	if len(fields) > len(h.names) || len(fields) < len(h.names) && h.separator == blanks {
		return "", s, fmt.Errorf("it has %d fields and the header has %d; look for a stray or missing separator, such as a decimal comma",
			len(fields), len(h.names))
	}
	if h.lacksPosition(fields) {
		return "", s, errNoSample
	}
	var values [columns]float64
	for c := range columns {
		i, wanted := h.field[c]
		switch {
		case !wanted:
		case i >= len(fields) || fields[i] == "":
			return "", s, errors.New("it has no " + c.String() + "; fill that in, remove the line, or start it with #")
		case c == columnID:
			id = fields[i]
		default:
			if values[c], err = numbers.read(fields[i], line); err != nil {
				return "", s, fmt.Errorf("%v is %.40q, %w", c, fields[i], err)
			}
			if c != columnT {
				values[c] *= h.scaleOf(c)
			}
			if c != columnT && math.Abs(values[c]) > maxCoordinate {
				return "", s, fmt.Errorf("%v is %g, and the limit is ±%g; move the origin closer", c, values[c], maxCoordinate)
			}
		}
	}
	return id, sample{line, values[columnT], course.Vec{X: values[columnX], Y: values[columnY], Z: values[columnZ]}}, nil
}

// errNoSample is for a row in which a tracker has lost its entity.
var errNoSample = errors.New("it has no position")

func (h *header) lacksPosition(fields []string) bool {
	lacks := func(c column) bool {
		i, wanted := h.field[c]
		return !wanted || i >= len(fields) || slices.Contains([]string{"", "na", "n/a", "#n/a", "nan", "null", "none"}, strings.ToLower(fields[i]))
	}
	return lacks(columnX) && lacks(columnY) && lacks(columnZ) && !lacks(columnID) && !lacks(columnT) && isNumeric(fields[h.field[columnT]])
}

// looseID is the same for spellings that may mean one entity: Ann and ann, 7, 07 and 7.0, or a
// letter with its accent in one code point and in two.
func looseID(id string) string {
	id = strings.TrimLeft(strings.ToLower(norm.NFKC.String(id)), "0")
	return strings.TrimSuffix(strings.TrimSuffix(id, ".0"), ".")
}
