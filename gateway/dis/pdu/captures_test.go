package pdu_test

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/dis/recording"
)

func capture(t *testing.T, name string) []byte {
	t.Helper()
	if os.Getenv("THRONG_DATA") == "" {
		t.Skip("THRONG_DATA is not set")
	}
	data, err := os.ReadFile(filepath.Join(os.Getenv("THRONG_DATA"), "dis", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func datagramsOf(t *testing.T, name string) (datagrams [][]byte) {
	if !strings.HasPrefix(name, "recordings/") {
		return [][]byte{capture(t, name)}
	}
	for record, err := range recording.Read(bytes.NewReader(capture(t, name))) {
		if datagrams = append(datagrams, record.Datagram); err != nil {
			t.Fatal(name, err)
		}
	}
	return datagrams
}

// The table is what tshark makes of the captures.
func TestCapturesDecodeAsTsharkHasThemAndEncodeBack(t *testing.T) {
	reader := csv.NewReader(bytes.NewReader(capture(t, "expected.tsv")))
	reader.Comma, reader.LazyQuotes = '\t', true
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	files, states := map[string][][]byte{}, 0
	for _, row := range rows[1:] {
		want := func(column string) string { return row[slices.Index(rows[0], column)] }
		number := func(column string) int { n, _ := strconv.Atoi(want(column)); return n }
		if strings.HasPrefix(want("file"), "odd/") || want("length") != want("bytes") {
			continue
		}
		if files[want("file")] == nil {
			files[want("file")] = datagramsOf(t, want("file"))
		}
		datagram := files[want("file")][number("datagram")]
		p := pdu.PDU(datagram[number("offset"):][:number("bytes")])
		found := false
		for split, err := range pdu.Split(datagram) {
			found = found || err == nil && bytes.Equal(split, p)
		}
		// tshark lists an aggregate's members, but not its own id.
		const aggregateState = 33
		listed := want("entity_ids") != "" && p.Type() != aggregateState
		if issuer, _, _ := p.Names(); !found || listed && issuer != (pdu.EntityID{}) && !strings.HasPrefix(want("entity_ids")+" ", issuer.String()+" ") {
			t.Errorf("%v: found %v, and issued by %v", row[:3], found, issuer)
		}
		if at, located := p.Location(); located && !same(want("x")+" "+want("y")+" "+want("z"), 1e-12, at.X, at.Y, at.Z) {
			t.Errorf("%v: at %v", row[:3], at)
		}
		if p.Type() == pdu.TypeEntityState {
			states++
			checkState(t, p, want)
		}
	}
	if states != 568 {
		t.Errorf("%d Entity States", states)
	}
}

func checkState(t *testing.T, p pdu.PDU, want func(string) string) {
	s, err := pdu.ReadEntityState(p)
	if err != nil || !bytes.Equal(s.Encode(), p) {
		t.Fatalf("%s: %v, and encodes to %x", want("file"), err, s.Encode())
	}
	wanted := func(columns string) (values string) {
		for column := range strings.FieldsSeq(columns) {
			values += want(column) + " "
		}
		return values
	}
	var types, values, rates []float64
	for record := range slices.Chunk(s.Parameters, pdu.ParameterSize) {
		const articulated, attached = 0, 1
		if record[0] == articulated || record[0] == attached {
			types = append(types, float64(binary.BigEndian.Uint32(record[4:])))
		}
		if record[0] == articulated {
			values = append(values, float64(math.Float32frombits(binary.BigEndian.Uint32(record[8:]))))
		}
	}
	for _, rate := range slices.Concat(s.Velocity[:], s.Orientation[:], s.Acceleration[:], s.AngularVelocity[:]) {
		rates = append(rates, float64(rate))
	}
	marking := s.Marking.String()
	if s.Version == 7 && want("marking") == "" { // The table has no markings for that version.
		marking = ""
	}
	got := fmt.Sprintln(s.Version, s.Exercise, s.Family, s.ID, s.Force, s.Type, s.Algorithm, marking, s.ParameterCount)
	if strings.TrimSpace(got) != strings.TrimSpace(wanted("version exercise family entity_ids force entity_type dr_algorithm marking n_params")) ||
		!same(wanted("x y z"), 1e-12, s.Location[:]...) || !same(wanted("vx vy vz psi theta phi ax ay az wx wy wz"), 1e-5, rates...) ||
		!same(want("param_types"), 0, types...) || !same(want("param_values"), 1e-5, values...) ||
		!same(want("timestamp_s"), 1e-6, float64(s.Timestamp>>1)*3600/(1<<31)) {
		t.Errorf("%s: %+v", wanted("file datagram offset"), s)
	}
}

func same(text string, share float64, values ...float64) bool {
	return slices.EqualFunc(strings.Fields(text), values, func(field string, value float64) bool {
		want, err := strconv.ParseFloat(field, 64)
		return err == nil && math.Abs(want-value) <= share*math.Abs(want)
	})
}

func TestOddCapturesGiveNoEntity(t *testing.T) {
	for name, want := range map[string]string{"odd/AggregateStatePdu.raw": "33 bad", "odd/StartResumePdu.raw": "bad"} {
		var got []string
		for p, err := range pdu.Split(capture(t, name)) {
			if err != nil {
				got = append(got, "bad")
			} else {
				got = append(got, fmt.Sprint(p.Type()))
			}
		}
		if strings.Join(slices.Compact(got), " ") != want {
			t.Errorf("%s: %v", name, got)
		}
	}
}
