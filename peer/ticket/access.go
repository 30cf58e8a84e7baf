package ticket

import (
	"cmp"
	"crypto/ed25519"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/proto"
)

// An AccessControl is what a node of a closed world judges other peers by. An open world's is nil.
type AccessControl struct {
	// Own is the node's ticket, or nil.
	Own *Ticket

	authority ident.PeerID
	world     ident.WorldID
	verify    contact.Verify
	// The wall clock at seam.Time zero.
	epoch time.Time

	bans   ordered.Map[ident.PeerID, *Ban]
	digest uint64
	// Those that have no place, as when they have long run out, the oldest first. They are passed on only against an earlier ban that has come back.
	lapsed   ordered.Map[ident.PeerID, *Ban]
	revision uint64

	// The world lets players in. Until then, the other operators that have been met.
	open      bool
	operators []ident.PeerID
}

// NewAccessControl returns one that knows of no ban.
func NewAccessControl(worldName string, authority ident.PeerID, own *Ticket, verify contact.Verify, epoch time.Time) *AccessControl {
	ac := &AccessControl{Own: own, authority: authority, world: ident.WorldOf(worldName, authority[:]), verify: verify, epoch: epoch}
	needed := ac.Rules().OperatorsNeeded
	ac.open = needed == 0 || needed == 1 && own.Operates()
	return ac
}

// World is the closed world's id.
func (ac *AccessControl) World() ident.WorldID { return ac.world }

// Rules may be called on nil.
func (ac *AccessControl) Rules() Rules {
	if ac == nil || ac.Own == nil {
		return Rules{}
	}
	return ac.Own.Rules
}

// Credential is what the node shows in its hello. It may be called on nil.
func (ac *AccessControl) Credential() []byte {
	if ac == nil || ac.Own == nil {
		return nil
	}
	return ac.Own.Signed
}

// LetsServe reports whether the holder of a ticket may serve and relay. Both may be nil.
func (ac *AccessControl) LetsServe(t *Ticket) bool { return !ac.Rules().OperatorsServe || t.Operates() }

// SetEpoch takes the date of seam.Time zero, which moves when the wall clock is set or the machine has slept.
func (ac *AccessControl) SetEpoch(epoch time.Time) { ac.epoch = epoch }

// Seconds reads the wall clock.
func (ac *AccessControl) Seconds(now seam.Time) int64 { return ac.epoch.Add(time.Duration(now)).Unix() }

// Check returns the ticket that a peer has shown, or why it is no good.
func (ac *AccessControl) Check(now seam.Time, peer ident.PeerID, signed []byte) (*Ticket, proto.Refusal) {
	t := Read(signed)
	switch {
	case len(signed) == 0:
		return nil, proto.Refusal_REFUSAL_NO_TICKET
	case t != nil && t.World != ac.world:
		return nil, proto.Refusal_REFUSAL_OTHER_WORLD
	case t == nil || !ac.verify(ac.authority, proto.TicketTranscript(signed[ed25519.SignatureSize:]), signed[:ed25519.SignatureSize]):
		return nil, proto.Refusal_REFUSAL_FORGED
	case t.Peer != peer:
		return nil, proto.Refusal_REFUSAL_OTHER_PEER
	case ac.Own != nil && t.Rules != ac.Own.Rules:
		return nil, proto.Refusal_REFUSAL_OTHER_RULES
	}
	if why := ac.Recheck(now, t); why != proto.Refusal_REFUSAL_NONE {
		return nil, why
	}
	return t, proto.Refusal_REFUSAL_NONE
}

// Recheck says why a ticket that was good no longer is.
func (ac *AccessControl) Recheck(now seam.Time, t *Ticket) proto.Refusal {
	switch {
	case ac.Bars(now, t.Peer):
		return proto.Refusal_REFUSAL_BANNED
	case ac.Seconds(now) >= t.Expires:
		return proto.Refusal_REFUSAL_EXPIRED
	}
	return proto.Refusal_REFUSAL_NONE
}

// Open reports whether the world lets players in, as far as this node knows. It may be called on nil.
func (ac *AccessControl) Open() bool { return ac == nil || ac.open }

// Welcomes reports whether the node may play with a peer that has a good ticket, given its word on whether the world is open.
func (ac *AccessControl) Welcomes(theirs *Ticket, open bool) bool {
	if ac.Own.Operates() {
		return ac.open || theirs.Operates()
	}
	return ac.open || open
}

// Meet takes such a peer once it has a link, which may open the world.
func (ac *AccessControl) Meet(theirs *Ticket, open bool) {
	if ac.open || !ac.Own.Operates() {
		ac.open = ac.open || open
		return
	}
	if theirs.Operates() && !slices.Contains(ac.operators, theirs.Peer) {
		ac.operators = append(ac.operators, theirs.Peer)
	}
	ac.open = theirs.Operates() && (open || 1+len(ac.operators) >= ac.Own.OperatorsNeeded)
}

// Bars reports whether a peer is banned. It may be called on nil.
func (ac *AccessControl) Bars(now seam.Time, peer ident.PeerID) bool {
	if ac == nil {
		return false
	}
	b := ac.Ban(peer) // One that has lapsed holds again if the clock is set back.
	return b != nil && ac.Seconds(now) < b.Until
}

// Vet reports whether a ban is news, or why it cannot be taken.
func (ac *AccessControl) Vet(now seam.Time, b *Ban) (news bool, err error) {
	held := ac.bans.Get(b.Peer)
	switch {
	case held != nil && slices.Equal(held.Signed, b.Signed):
		return false, nil
	case !ac.verify(ac.authority, proto.BanTranscript(ac.world, b.Signed[ed25519.SignatureSize:]), b.Signed[:ed25519.SignatureSize]):
		return false, fmt.Errorf("%w: the ban is not signed by this world's authority", failure.ErrInvalid)
	case held == nil && b.Spent(ac.Seconds(now)), !b.Supersedes(ac.Ban(b.Peer)):
		return false, nil
	case held == nil && ac.bans.Len() >= limits.Bans:
		return false, fmt.Errorf("%w: a world holds at most %d bans", failure.ErrTooLarge, limits.Bans)
	}
	return true, nil
}

// Hold keeps a ban that Vet has found to be news.
func (ac *AccessControl) Hold(b *Ban) {
	if held := ac.bans.Get(b.Peer); held != nil {
		ac.digest ^= held.Tag()
	}
	ac.bans.Set(b.Peer, b)
	ac.lapsed.Delete(b.Peer)
	ac.digest ^= b.Tag()
	ac.revision++
}

// Ban returns the latest word on a peer, in force or not, or nil.
func (ac *AccessControl) Ban(peer ident.PeerID) *Ban {
	return cmp.Or(ac.bans.Get(peer), ac.lapsed.Get(peer))
}

// Lapse remembers a ban of the authority's that has no place among those held, if it is the latest word.
func (ac *AccessControl) Lapse(b *Ban) {
	if ac.bans.Has(b.Peer) || !b.Supersedes(ac.lapsed.Get(b.Peer)) {
		return
	}
	ac.lapsed.Set(b.Peer, b)
	ac.revision++
	ac.lapsed.Trim(limits.Bans)
}

// Overruled returns the lapsed ban that has replaced b, or nil.
func (ac *AccessControl) Overruled(b *Ban) *Ban {
	if later := ac.lapsed.Get(b.Peer); later != nil && later.Supersedes(b) {
		return later
	}
	return nil
}

// Bans yields those that are held, in force or not.
func (ac *AccessControl) Bans() iter.Seq2[ident.PeerID, *Ban] { return ac.bans.All() }

// Digest is the same at two nodes that hold the same bans, and zero for none.
func (ac *AccessControl) Digest() uint64 { return ac.digest }

// Sweep frees the places of the bans that have long run out, and gives them back to those that had only seemed to, by a
// clock that was ahead.
func (ac *AccessControl) Sweep(now seam.Time) {
	for _, b := range ac.lapsed.All() {
		if !b.Spent(ac.Seconds(now)) && ac.bans.Len() < limits.Bans {
			ac.Hold(b)
		}
	}
	for peer, b := range ac.bans.All() {
		if b.Spent(ac.Seconds(now)) {
			ac.bans.Delete(peer)
			ac.digest ^= b.Tag()
			ac.Lapse(b)
		}
	}
}
