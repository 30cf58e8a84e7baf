package room

import (
	"time"

	"github.com/throng/throng/chat/talk"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/proto"
)

const (
	// A member that the game has taken out stays this long at most for its notes to arrive, which outlasts a change of host.
	lingerTime = 20 * time.Second
	// A node that closes sends for one more second. A host spends this much on its last log entries, which is a quarter of that
	// on a home connection, so that its goodbyes get out too.
	partingBytes = 32 << 10
)

// departure is the state of a member that stays on, unseen by its game, until its notes have arrived.
type departure struct {
	// Zero: the game has not left.
	leftAt seam.Time
	// The game's next membership of the room, which starts when this one ends. It may be nil.
	next *Room
}

func (d *departure) leaving() bool { return d.leftAt != 0 }

// over reports whether the membership has ended, as far as the game knows.
func (r *Room) over() bool { return r.closed || r.leaving() }

// Leave goes behind what the node has said.
func (r *Room) Leave(now seam.Time) error {
	if r.over() {
		return errClosed
	}
	lingering := r.count((*Room).leaving)
	if r.leftAt = now; len(r.unconfirmed) == 0 || lingering >= limits.LingeringRooms {
		r.depart(now)
	}
	return nil
}

func (r *Room) tendLeaving(now seam.Time) {
	if r.leaving() && (len(r.unconfirmed) == 0 || now.Sub(r.leftAt) >= lingerTime) {
		r.depart(now)
	}
}

func (r *Room) depart(now seam.Time) {
	if r.hosting() {
		r.resign(now)
		r.publish(now)
	}
	r.close(now, nil)
}

// LeaveAll precedes the node's goodbye, so it can wait for nothing.
func (rs *Rooms) LeaveAll(now seam.Time) {
	for _, r := range rs.byTag.All() {
		if r.next != nil {
			r.next.close(now, nil)
		}
		if r.hosting() {
			r.resign(now)
			r.sendLastEntries(now)
		}
		r.close(now, nil)
	}
}

// resign ends the log with the host's leaving, which has the next take over at once.
func (r *Room) resign(now seam.Time) {
	r.drain(now, r.own)
	r.keep(&proto.LogEntry{Body: &proto.LogEntry_Left{Left: r.own.slot}})
}

// sendLastEntries sends the last log entries to as many of the oldest members as there is time for. The next host passes them on.
func (r *Room) sendLastEntries(now seam.Time) {
	spent := 0
	for m := range r.others {
		if m.synced && !m.out() && spent < partingBytes {
			r.catchUp(now, m, r.end().count)
			spent += r.linkTo(m).Waiting()
		}
	}
}

// close ends the membership, and tells the game if there is a cause.
func (r *Room) close(now seam.Time, cause error) {
	if cause != nil {
		r.notify(talk.Notice{Kind: talk.RoomClosed, Err: cause})
	}
	// All are told, as any of them may follow this node, be about to take over, or be waiting for this node to.
	for m := range r.others {
		if m.fate == staying && (!m.lost || m.link != nil) {
			r.send(m, &proto.RoomMessage{Body: &proto.RoomMessage_Leaving{Leaving: r.own.slot}})
		}
		m.remove()
	}
	for _, posting := range r.postings {
		posting.Withdraw(now)
	}
	r.joining.stop()
	switch holder := r.byTag.Get(r.tag()); {
	case holder != r:
		holder.next = nil
	case r.next != nil:
		r.byTag.Set(r.tag(), r.next)
		r.next.startJoining(now)
	default:
		r.byTag.Delete(r.tag())
	}
	*r = Room{Rooms: r.Rooms, ID: r.ID, id: r.id, key: r.key, name: r.name, capacity: r.capacity, closed: true}
}
