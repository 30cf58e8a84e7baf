package stream

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestMessagesArriveOnceAndInOrderThroughLossAndAfterACut(t *testing.T) {
	random, cut := rand.New(rand.NewPCG(1, 2)), false
	var wire [2][][]byte
	var sent, got [][]byte
	var ends [2]Endpoint
	for i := range ends {
		ends[i] = Endpoint{Own: i, Deliver: func(_ int, message []byte) { got = append(got, message) }, Write: func(to int, packet []byte) {
			if !cut && random.Float64() > 0.1 {
				wire[to] = slices.Insert(wire[to], random.IntN(len(wire[to])+1), packet)
			}
		}}
	}
	for now := time.Duration(0); now < time.Minute; now += 50 * time.Millisecond {
		cut = now >= 15*time.Second && now < 35*time.Second
		if message := bytes.Repeat([]byte{byte(len(sent))}, random.IntN(2000)); now < 5*time.Second || now >= 36*time.Second && now < 41*time.Second {
			sent = append(sent, message)
			ends[0].Send(1, message)
		} else if now == 16*time.Second {
			ends[0].Send(1, []byte("given up"))
		}
		for i := range ends {
			arrived := wire[i]
			wire[i] = nil
			for _, packet := range arrived {
				ends[i].Receive(now, packet)
			}
			ends[i].Tick(now)
			ends[i].Flush(now)
		}
	}
	if !slices.EqualFunc(sent, got, bytes.Equal) {
		t.Errorf("of %d messages %d have come, or they differ", len(sent), len(got))
	}
}

func TestALongRoundTripIsLearnt(t *testing.T) {
	const delay, step = 400 * time.Millisecond, 50 * time.Millisecond
	var now time.Duration
	var ends [2]Endpoint
	arrivals, packets := map[time.Duration][]func(){}, 0
	for i := range ends {
		ends[i] = Endpoint{Own: i, Deliver: func(int, []byte) {}, Write: func(to int, packet []byte) {
			packets += to
			arrivals[now+delay] = append(arrivals[now+delay], func() { ends[to].Receive(now, packet) })
		}}
	}
	const messages = 100
	for ; now < messages*time.Second; now += step {
		for _, arrive := range arrivals[now] {
			arrive()
		}
		if now%time.Second == 0 {
			ends[0].Send(1, []byte("move"))
		}
		ends[0].Tick(now)
		ends[0].Flush(now)
	}
	if packets > messages+5 {
		t.Errorf("%d messages took %d packets", messages, packets)
	}
}
