package recording

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/throng/throng/gateway/dis/pdu"
)

const (
	largestDatagram = 65_507
	// A decimal takes up to five characters.
	longestLine = 6 * largestDatagram
	timeSize    = 8
	// A time since 1970 is within this, and so is the time between any two.
	latest = 100 * 365 * 24 * time.Hour
)

// ErrLastLine says that all is good but the end, as when the disk ran full.
var ErrLastLine = errors.New("the last line is damaged")

// A Record is a datagram and when it came.
type Record struct {
	At       time.Duration
	Datagram []byte
}

// Write adds a line in the format of Open-DIS.
func Write(to io.Writer, r Record) error {
	at := binary.BigEndian.AppendUint64(nil, uint64(r.At))
	_, err := io.WriteString(to, base64.StdEncoding.EncodeToString(at)+","+base64.StdEncoding.EncodeToString(r.Datagram)+"\n")
	return err
}

// Read yields a file's records, with times that count from the first and never run backwards. It ends at the first error.
func Read(from io.Reader) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		buffered := bufio.NewReaderSize(from, largestDatagram)
		switch start, err := buffered.Peek(1); {
		case err != nil && !errors.Is(err, io.EOF):
			yield(Record{}, err)
		case err == nil && isVersion(start[0]): // No text starts so.
			readBinary(buffered, yield)
		default:
			readText(buffered, yield)
		}
	}
}

func readText(from io.Reader, yield func(Record, error) bool) {
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, longestLine)
	var r reader
	number := 1
	for ; lines.Scan(); number++ {
		intact := r.count > 0
		record, whole, err := r.take(lines.Text())
		if err != nil {
			if intact && !lines.Scan() && lines.Err() == nil {
				err = fmt.Errorf("%w: %w", ErrLastLine, err)
			}
			yield(record, fmt.Errorf("line %d: %w", number, err))
			return
		}
		if whole && !yield(record, nil) {
			return
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		yield(Record{}, fmt.Errorf("line %d: it is longer than any datagram; a recording comes from Open-DIS, KDIS or Throng", number))
	case err != nil:
		yield(Record{}, err)
	case r.awaitsBytes:
		yield(Record{}, fmt.Errorf("line %d: %w: the time has no datagram", number-1, ErrLastLine))
	case r.count == 0:
		yield(Record{}, errors.New("it holds no datagram"))
	}
}

type reader struct {
	count       int
	first, last time.Duration

	// The rest is for the format of KDIS.
	awaitsBytes bool
	second      time.Duration
	stamped     bool
	// The last datagram's own timestamp, and the time that it was given.
	stamp   pdu.Timestamp
	stampAt time.Duration
}

func (r *reader) take(line string) (record Record, whole bool, err error) {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimSpace(line)
	seconds, notSeconds := strconv.ParseUint(line, 10, 31)
	switch at, datagram, _ := strings.Cut(line, ","); {
	case line == "":
		return record, false, nil
	case r.awaitsBytes:
		r.awaitsBytes = false
		record.Datagram, err = readHex(line)
		record.At = r.withinSecond(record.Datagram)
	case notSeconds == nil:
		r.awaitsBytes, r.second = true, time.Duration(seconds)*time.Second
		return record, false, nil
	case strings.Count(line, ",") == 1:
		record, err = readBase64(at, datagram)
	default:
		record, err = readJoined(line)
		// Open-DIS gives the first datagram its clock's reading, and each of the others the time since then.
		if r.count == 1 && record.At < r.first {
			r.first = 0
		}
	}
	if len(record.Datagram) > largestDatagram {
		err = fmt.Errorf("a datagram has at most %d bytes", largestDatagram)
	}
	if r.count++; r.count == 1 {
		r.first = record.At
	}
	r.last = max(r.last, record.At-r.first)
	return Record{r.last, record.Datagram}, true, err
}

// withinSecond spaces datagrams as their own timestamps say, as far as the logged second allows. Otherwise each second would
// come as one burst, and a missile would jump by hundreds of metres.
func (r *reader) withinSecond(datagram []byte) time.Duration {
	if len(datagram) < pdu.HeaderSize {
		return r.second
	}
	at, stamp := r.second, pdu.PDU(datagram).Timestamp()
	if r.stamped {
		at = min(max(r.stampAt+stamp.Since(r.stamp), r.second), r.second+time.Second-1)
	}
	r.stamped, r.stamp, r.stampAt = true, stamp, at
	return at
}

// readHex takes bytes of one digit too, as KDIS writes some.
func readHex(line string) (datagram []byte, err error) {
	for field := range strings.FieldsSeq(line) {
		b, err := strconv.ParseUint(field, 16, 8)
		if err != nil {
			return nil, fmt.Errorf("%.20q is no byte in hexadecimal", field)
		}
		datagram = append(datagram, byte(b))
	}
	return datagram, nil
}

// readJoined takes a line that has the time and the datagram as one run of bytes.
func readJoined(line string) (record Record, err error) {
	var joined []byte
	if strings.Contains(line, ",") {
		joined, err = readDecimals(line)
	} else if joined, err = base64.StdEncoding.DecodeString(line); err != nil {
		err = errors.New("it is neither a time and a datagram in base 64, as Open-DIS writes, nor the whole seconds that KDIS puts before a datagram")
	}
	if err != nil {
		return record, err
	}
	at, good := readTime(joined[:min(len(joined), timeSize)])
	if !good || len(joined) < timeSize+pdu.HeaderSize {
		return record, errors.New("it is no time of 8 bytes and then a PDU")
	}
	return Record{at, joined[timeSize:]}, nil
}

// readDecimals takes Java's bytes, which have a sign. Some versions of Open-DIS put brackets round the time and round the datagram.
func readDecimals(line string) (joined []byte, err error) {
	for field := range strings.SplitSeq(line, ",") {
		b, err := strconv.ParseInt(strings.Trim(field, "[] \t"), 10, 16)
		if err != nil || b < math.MinInt8 || b > math.MaxUint8 {
			return nil, fmt.Errorf("%.20q is no byte in decimal", field)
		}
		joined = append(joined, byte(b))
	}
	return joined, nil
}

func readTime(nanoseconds []byte) (at time.Duration, good bool) {
	if len(nanoseconds) != timeSize {
		return 0, false
	}
	at = time.Duration(binary.BigEndian.Uint64(nanoseconds))
	return at, at.Abs() <= latest
}

func readBase64(at, datagram string) (record Record, err error) {
	nanoseconds, err := base64.StdEncoding.DecodeString(strings.TrimSpace(at))
	var good bool
	if record.At, good = readTime(nanoseconds); err != nil || !good {
		return Record{}, errors.New("what stands before the comma is no time of 8 bytes in base 64")
	}
	if record.Datagram, err = base64.StdEncoding.DecodeString(strings.TrimSpace(datagram)); err != nil {
		return record, errors.New("the datagram is no base 64, or is cut short")
	}
	return record, nil
}
