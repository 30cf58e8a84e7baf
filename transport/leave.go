package transport

import (
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport/reliable"
)

const (
	// A goodbye waits for what was sent before it, but no longer than this, so that it can be repeated.
	partingTime = seam.FlushTimeout * 6 / 10
	// One that has still not arrived goes once more as the link closes, just before the driver stops.
	closingTime = seam.FlushTimeout * 9 / 10
)

var goodbye = proto.Encode(&proto.Message{Body: &proto.Message_Goodbye{Goodbye: &proto.Goodbye{}}})

// Leave says goodbye on every link. The Listener hears no more, and Deadline is Never once all have ended.
func (ls *Links) Leave(now seam.Time) {
	ls.leftAt, ls.listener, ls.pacer = now, partingListener{}, nil
	for _, link := range ls.links.All() {
		if link.markBusy(); !link.greeted {
			ls.end(now, link, Idle)
		} else if control := link.wire.Progress(reliable.Control); control.Delivered < control.Queued {
			link.wire.Ping() // Its acknowledgement may be waiting for a ride.
		}
	}
	ls.Finish(now)
}

// Finish takes the place of Flush after Leave.
func (ls *Links) Finish(now seam.Time) {
	for ls.Flush(now); ls.Busy(); {
		ls.Flush(now)
	}
}

// part says the goodbyes that are due, and returns the deadline. One follows the updates in their lane. It waits for the other
// lanes, and for the goodbyes that its peer is to relay.
func (ls *Links) part(now seam.Time) seam.Time {
	lastAt := ls.leftAt.Add(partingTime)
	for _, link := range ls.links.All() {
		settled := func(lane reliable.Lane) bool {
			return link.wire.Progress(lane).Delivered == link.wire.Progress(lane).Queued
		}
		switch {
		case now.Sub(ls.leftAt) >= closingTime || !link.greeted:
			link.wire.Close(now, goodbye)
			ls.end(now, link, Idle)
		case link.parted:
		case now >= lastAt || link.relayedLinks == 0 && len(link.messages.held) == 0 && settled(reliable.Control) && settled(reliable.Messages) && settled(reliable.Bulk):
			link.parted = true
			link.queue(reliable.State, seam.Links, goodbye)
		}
	}
	switch ls.drain(now); {
	case ls.links.Len() == 0:
		return seam.Never
	case now < lastAt:
		return min(ls.endpoint.Deadline(), lastAt)
	}
	return min(ls.endpoint.Deadline(), ls.leftAt.Add(closingTime))
}

// partingListener is the Listener of a node that has left.
type partingListener struct{ nopListener }

// Message keeps a direct message from being acknowledged, which its sender would take for delivery.
func (partingListener) Message(_ seam.Time, link *Link, message *proto.Message) {
	if message.GetDirect() != nil {
		link.wire.Refuse()
	}
}

type nopListener struct{}

func (nopListener) Described(seam.Time, *Link)                {}
func (nopListener) Observed(seam.Time, *Link)                 {}
func (nopListener) Ended(seam.Time, *Link, Ending)            {}
func (nopListener) Message(seam.Time, *Link, *proto.Message)  {}
func (nopListener) Posted(seam.Time, *Link, *proto.Message)   {}
func (nopListener) Poses(seam.Time, *Link, seam.Time, []byte) {}
func (nopListener) Receipt(seam.Time, *Link, uint64, bool)    {}
