package admission

import (
	"cmp"
	"crypto/ed25519"
	"slices"
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/proto"
	"github.com/throng/throng/transport"
)

const (
	// An incarnation that still runs has answered by now: a handshake and two messages, with a loss in each.
	answerTime = 3 * time.Second
	// One that has said nothing for this long has stopped or sleeps.
	rivalTime = 15 * time.Second
	// A node that has been asleep or offline for this long may have been replaced, by one that has the later state. One that
	// has only stalled, as while its machine is copied, keeps its seniority.
	absence = time.Minute
)

// Duplicates settles which of two running nodes with one key stays. Peers that meet both pass their claims on. A claim is
// signed with that key and names its rival, so no third peer can make one up, or replay one from before the rival started.
type Duplicates struct {
	// Lapsed, unless nil, reports whether the node may have been replaced on purpose. It then claims nothing, and yields to any claim.
	Lapsed func() bool

	node  *self.Node
	links *transport.Links
	// Since when the node has been in its world with no absence, and when it last was. Zero: never.
	enteredAt, presentAt seam.Time
	rivals               []*rival
}

// A rival is another incarnation of the node's key, which may have stopped.
type rival struct {
	incarnation ident.Incarnation
	heardAt     seam.Time
	// It stays as it was at heardAt, so that both sides compare the same two numbers.
	seniority uint64
	// Nil until the rival has displaced the node somewhere.
	claim []byte
}

// NewDuplicates returns those of a node that knows of none.
func NewDuplicates(node *self.Node, links *transport.Links) *Duplicates {
	return &Duplicates{node: node, links: links}
}

// Slept takes a time that the node's clock has not counted.
func (d *Duplicates) Slept(length time.Duration) {
	if length >= absence {
		d.presentAt = 0
	}
}

func (d *Duplicates) seniority(now seam.Time) time.Duration {
	if d.presentAt == 0 || now.Sub(d.presentAt) >= absence {
		return 0
	}
	return now.Sub(d.enteredAt)
}

// Doubtful reports whether a rival has yet to show that it still runs.
func (d *Duplicates) Doubtful(now seam.Time) bool {
	return slices.ContainsFunc(d.rivals, func(r *rival) bool { return now.Sub(r.heardAt) < answerTime })
}

// Tick counts the node's seniority, and forgets the rivals that have been silent.
func (d *Duplicates) Tick(now seam.Time, online bool) {
	if online {
		d.enteredAt, d.presentAt = now.Add(-d.seniority(now)), now
	}
	if len(d.rivals) > 0 && now.Sub(d.rivals[0].heardAt) >= rivalTime {
		d.rivals = d.rivals[1:]
		d.showClaims()
	}
}

// Hear takes a peer's report, and reports whether the node must leave.
func (d *Duplicates) Hear(now seam.Time, link *transport.Link, report *proto.Duplicate) (outranked bool) {
	other, ok := d.node.Contacts.Open(report.GetContact())
	if !ok || other.Peer != d.node.Peer || other.Incarnation == d.node.Incarnation || len(report.GetClaims()) > limits.OtherIncarnations {
		d.node.Reject(link.Peer(), "duplicate that is none")
		return false
	}
	r := d.rival(now, other.Incarnation)
	lapsed := d.Lapsed != nil && d.Lapsed()
	if slices.ContainsFunc(report.GetClaims(), func(claim []byte) bool { return d.outranks(claim, r, lapsed) }) {
		return true
	}
	if report.GetDisplaced() && link.Open() && !lapsed {
		if r.claim == nil {
			body := proto.Encode(&proto.Claim{Incarnation: uint64(d.node.Incarnation), Rival: uint64(r.incarnation), SeniorityMs: r.seniority})
			r.claim = append(ed25519.Sign(d.node.Key, proto.ClaimTranscript(d.node.World, body)), body...)
			d.showClaims()
		}
		link.Redial()
	}
	return false
}

func (d *Duplicates) rival(now seam.Time, incarnation ident.Incarnation) *rival {
	if i := slices.IndexFunc(d.rivals, func(r *rival) bool { return r.incarnation == incarnation }); i >= 0 {
		return d.rivals[i]
	}
	r := &rival{incarnation: incarnation, heardAt: now, seniority: uint64(d.seniority(now).Milliseconds())}
	d.rivals = append(d.rivals[max(len(d.rivals)+1-limits.OtherIncarnations, 0):], r)
	return r
}

func (d *Duplicates) outranks(signed []byte, r *rival, lapsed bool) bool {
	if len(signed) < ed25519.SignatureSize {
		return false
	}
	var claim proto.Claim
	signature, body := signed[:ed25519.SignatureSize], signed[ed25519.SignatureSize:]
	return proto.Decode(body, &claim) && claim.GetIncarnation() == uint64(r.incarnation) && claim.GetRival() == uint64(d.node.Incarnation) &&
		(lapsed || cmp.Or(cmp.Compare(claim.GetSeniorityMs(), r.seniority), cmp.Compare(r.incarnation, d.node.Incarnation)) > 0) &&
		d.node.Verify(d.node.Peer, proto.ClaimTranscript(d.node.World, body), signature)
}

func (d *Duplicates) showClaims() {
	var claims [][]byte
	for _, r := range d.rivals {
		if r.claim != nil {
			claims = append(claims, r.claim)
		}
	}
	d.links.ShowClaims(claims)
}
