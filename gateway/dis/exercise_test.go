package dis_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/throng/throng/gateway/dis"
	"github.com/throng/throng/gateway/dis/pdu"
	"github.com/throng/throng/gateway/dis/recording"
)

func kdisRecords(tb testing.TB) (records []recording.Record) {
	if os.Getenv("THRONG_DATA") == "" {
		tb.Skip("THRONG_DATA is not set")
	}
	text, err := os.ReadFile(filepath.Join(os.Getenv("THRONG_DATA"), "dis", "recordings", "kdis-log2.log"))
	must(tb, err)
	for record, err := range recording.Read(bytes.NewReader(text)) {
		must(tb, err)
		records = append(records, record)
	}
	return records
}

// checkExercise returns the errors in metres.
func checkExercise(tb testing.TB, source, far *log) []float64 {
	entities := map[pdu.EntityID]bool{}
	for _, h := range far.of(pdu.TypeEntityState, 0) {
		entities[h.state().ID] = true
	}
	bytesOf := func(l *log, kind pdu.Type) (all []string) {
		for _, h := range l.of(kind, 0) {
			all = append(all, string(h.PDU))
		}
		return slices.Sorted(slices.Values(all))
	}
	metres, _ := errorsOf(source, far)
	if got := fmt.Sprint(len(entities), len(far.of(pdu.TypeFire, 0)), len(far.of(pdu.TypeDetonation, 0))); got != "22 15 13" || quantile(metres, 0.5) > 1 ||
		!slices.Equal(bytesOf(source, pdu.TypeFire), bytesOf(far, pdu.TypeFire)) || !slices.Equal(bytesOf(source, pdu.TypeDetonation), bytesOf(far, pdu.TypeDetonation)) {
		tb.Errorf("entities, Fires and Detonations: %s, off by %.2f m at the median", got, quantile(metres, 0.5))
	}
	checkWithTshark(tb, far)
	return metres
}

func checkWithTshark(tb testing.TB, l *log) {
	if _, err := exec.LookPath("tshark"); err != nil {
		tb.Log("tshark is not installed, so it has not read the output")
		return
	}
	// A pcap file of bare IPv4 packets, all for port 3000.
	const magic, version, snapshot, rawIP = 0xa1b2c3d4, 2<<16 | 4, 1 << 16, 101
	capture, _ := binary.Append(nil, binary.BigEndian, []uint32{magic, version, 0, 0, snapshot, rawIP})
	for _, d := range l.datagrams {
		size := uint32(28 + len(d))
		capture, _ = binary.Append(capture, binary.BigEndian, []uint32{0, 0, size, size, 0x45<<24 | size, 0, 0x4011 << 16, 0x7f000001, 0x7f000001, 3000<<16 | 3000, (size - 20) << 16})
		capture = append(capture, d...)
	}
	tshark := exec.Command("tshark", "-n", "-r", "-", "-T", "fields", "-e", "dis.pdu_type", "-e", "_ws.malformed")
	tshark.Stdin = bytes.NewReader(capture)
	read, err := tshark.Output()
	if must(tb, err); len(strings.Fields(string(read))) != len(l.datagrams) || strings.Contains(string(read), "alformed") {
		tb.Errorf("of %d datagrams, tshark reads:\n%s", len(l.datagrams), read)
	}
}

func TestTheKDISExerciseCrosses(t *testing.T) {
	records, s := kdisRecords(t), newStage(t)
	source, far := s.lan(dis.Config{}), s.lan(watching)
	s.run(3 * time.Second)
	var truth log
	for began := s.network.Now(); len(records) > 0; s.run(dis.StepEvery) {
		for ; len(records) > 0 && records[0].At <= s.network.Now().Sub(began); records = records[1:] {
			source.say(records[0].Datagram)
			truth.note(records[0].Datagram, s.network.Now())
		}
	}
	s.run(2 * time.Second)
	metres := checkExercise(t, &truth, &far.log)
	t.Logf("off by %.2f m at the median and %.2f m at p99, with %d PDUs", quantile(metres, 0.5), quantile(metres, 0.99), len(far.heard))
}
