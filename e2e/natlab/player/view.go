package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"runtime"
	"time"

	"github.com/throng/throng/e2e/natlab"
	"github.com/throng/throng/facade"
)

// A view gathers what the node tells the game.
type view struct {
	state     natlab.State
	lastBeats map[string]beat
	printed   []byte
}

type beat struct {
	number uint64
	at     time.Time
}

func newView() *view {
	return &view{lastBeats: map[string]beat{}, state: natlab.State{
		Links: map[facade.PeerID]natlab.Link{}, Others: map[string]natlab.Other{}, Messages: map[facade.PeerID]string{},
		EverRelayed: map[facade.PeerID]bool{},
	}}
}

func (v *view) update(node *facade.Node, me *facade.Entity) {
	for _, event := range node.Poll() {
		v.handle(event)
	}
	for replica := range node.Replicas() {
		v.edit(replica, func(o *natlab.Other) {
			o.Visible, o.X, o.Property = true, replica.Pose.Position.X, string(replica.Property(noteName))
		})
	}
	s, network := &v.state, node.Connectivity()
	s.ID, s.Addr, s.Ready, s.Relayed = node.ID(), node.Addr(), me.Ready(), node.Stats().ByClass.Forwarding
	s.NAT, s.Outside, s.PortMapped = network.NAT.String(), network.Addr, network.PortMapped
	s.Tunnel, s.Relaying = network.Tunnel, network.Relaying
	clear(s.Links)
	for _, link := range node.Links() {
		s.Links[link.Peer] = natlab.Link{Path: link.Path.String(), Addr: link.Addr, Relay: link.Relay}
		if link.Path == facade.Relayed {
			s.EverRelayed[link.Peer] = true
		}
	}
}

func (v *view) forget() {
	maps.DeleteFunc(v.state.Others, func(_ string, other natlab.Other) bool { return !other.Visible })
	clear(v.state.EverRelayed)
}

func (v *view) weigh() error {
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	open, err := os.ReadDir("/proc/self/fd")
	v.state.Holdings = natlab.Holdings{Heap: int(memory.HeapAlloc), Goroutines: runtime.NumGoroutine(), Descriptors: len(open)}
	return err
}

func (v *view) handle(event facade.Event) {
	switch event := event.(type) {
	case facade.Vanished:
		slog.Info("vanished", "name", event.Replica.Kind, "reason", event.Reason)
		v.edit(event.Replica, func(o *natlab.Other) { o.Visible, o.Vanished = false, o.Vanished+1 })
	case facade.Emitted:
		if event.Name == beatName {
			v.countBeat(event)
		} else {
			v.edit(event.Replica, func(o *natlab.Other) { o.Event = string(event.Data) })
		}
	case facade.Received:
		v.state.Messages[event.From] = string(event.Data)
	case facade.Undelivered:
		v.state.Undelivered = append(v.state.Undelivered, fmt.Sprint(event.Err))
	}
}

func (v *view) countBeat(event facade.Emitted) {
	this := beat{binary.BigEndian.Uint64(event.Data), time.Now()}
	v.edit(event.Replica, func(o *natlab.Other) {
		if last, ok := v.lastBeats[event.Replica.Kind]; ok {
			o.LongestSilence = max(o.LongestSilence, this.at.Sub(last.at))
			if this.number != last.number+1 {
				o.Skips++
			}
		}
		o.Beats++
		o.BeatBytes += len(event.Data)
	})
	v.lastBeats[event.Replica.Kind] = this
}

func (v *view) edit(replica facade.Replica, change func(*natlab.Other)) {
	other := v.state.Others[replica.Kind]
	change(&other)
	v.state.Others[replica.Kind] = other
}

// print writes the state if it has changed.
func (v *view) print(to io.Writer) error {
	line, err := json.Marshal(v.state)
	if err != nil || bytes.Equal(line, v.printed) {
		return err
	}
	v.printed = line
	_, err = fmt.Fprintf(to, "%s\n", line)
	return err
}
