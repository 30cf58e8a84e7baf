package recording

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func read(text string) (records []Record, err error) {
	for record, err := range Read(strings.NewReader(text)) {
		if err != nil {
			return records, err
		}
		records = append(records, record)
	}
	return records, nil
}

// Recordings that users have made must keep opening.
const ownFormat = "AAAAADuaygA=,AQID\nAAAAAJUC+QA=,/w==\n"

func TestAllFormatsReadAlike(t *testing.T) {
	var written strings.Builder
	_, _ = Write(&written, Record{time.Second, []byte{1, 2, 3}}), Write(&written, Record{2500 * time.Millisecond, []byte{255}})
	if written.String() != ownFormat {
		t.Errorf("wrote %q", written.String())
	}
	for text, want := range map[string]string{
		ownFormat: "[{0s [1 2 3]} {1.5s [255]}]", "\ufeff# Start\r\n" + strings.ReplaceAll(ownFormat, "\n", "\r\n\r\n") + "# Finish": "[{0s [1 2 3]} {1.5s [255]}]",
		"4\n01 2 03 \n6\nFF\n5\n00": "[{0s [1 2 3]} {2s [255]} {2s [0]}]",
	} {
		if got, err := read(text); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
}

func TestWholeSecondsAreSpacedByTheirTimestamps(t *testing.T) {
	// 00 04 00 00 is 220 ms, and the last sender's clock is its own.
	const header = "05 01 01 01 %s 00 00 00 0c 00 00\n"
	got, err := read(fmt.Sprintf("0\n"+header+"0\n"+header+"1\n"+header+"1\n"+header, "00 00", "00 04", "00 18", "70 00"))
	for i, want := range []time.Duration{0, 220, 1318, 2000} {
		if err != nil || got[i].At.Round(time.Millisecond) != want*time.Millisecond {
			t.Fatal(got, err)
		}
	}
}

func TestAWrongLineIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"": "no datagram", "0\n01 zz": `line 2: "zz"`, "0\n01\n1\n": "line 3: the last line", "\n01 02": "line 2: it is neither", "-1\n01": "line 1",
		ownFormat + "AAAA,AQID": "line 3: the last line is damaged: what stands before", ownFormat[:len(ownFormat)-3]: "line 2: the last line is damaged: the datagram", ownFormat + "x,\n" + ownFormat: "line 3: what", strings.Repeat("x", 1<<20): "line 1: it is longer",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: %v; want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(ownFormat + "3\n05 01 01 01 00 04 00 00 00 0c 00 00\n")
	f.Fuzz(func(t *testing.T, text string) {
		records, _ := read(text)
		for i, r := range records {
			if r.At < 0 || r.At < records[max(i-1, 0)].At || len(r.Datagram) > largestDatagram {
				t.Errorf("record %d is %v", i, r)
			}
		}
	})
}
