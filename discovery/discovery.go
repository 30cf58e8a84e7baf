// Package discovery finds a node's first peers, and finds them again when it has lost them all. It also writes the node's own
// peer list. It is an engine part, not public API. It may import transport and the layers below that.
package discovery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/ordered"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
	"github.com/throng/throng/transport"
)

const (
	// A node that is not in by now says why, and goes on trying. A seed that was started at the same
	// moment has had time to come up.
	joinPatience = 7 * time.Second
	// This still leaves Join the time to close the node within its 10 s.
	longestJoin = 9 * time.Second
	// The other seeds are tried only if the first has not let the node in by now. Each costs a fetch of its list.
	firstSeedHeadStart = 600 * time.Millisecond
	// A node that has lost a link and hears nobody for this long is taken to be cut off.
	cutOffAfter = 2 * time.Second
	// From the loss on, it tries this many of the servers that it remembers, this often.
	rememberedTries = 3
	rememberedEvery = 3 * time.Second
)

// A Listener hears how the node stands in its world.
type Listener interface {
	// Founded says that the node has started the world.
	Founded(now seam.Time)
	// Approaching says that a node which is not in its world has had a seed's answer, after so long, and will
	// dial these peers. It names the seed if that is a node, and no mere list.
	Approaching(now seam.Time, seeds []transport.TunnelServer, peers []contact.Relay, took time.Duration)
	// Entered follows a hello with a seed, or the first with anyone after being cut off.
	Entered(now seam.Time, through ident.PeerID, afterAbsence bool)
	// StatusChanged gives the cause when the node is not online.
	StatusChanged(online bool, cause error)
	// ServersListed gives a newcomer the servers of all the cells in use.
	ServersListed(now seam.Time, servers []*contact.Contact)
	// InFlashCrowd says that many are joining with this node. It names relays with ample upstream, if the seed knows any.
	InFlashCrowd(relays []*contact.Contact)
	// ServersInUse returns those for this node's own list, or none if it does not know them all.
	ServersInUse(now seam.Time) []*contact.Contact
	// Remembered returns some peers to try when the node is cut off.
	Remembered(count int) []*contact.Contact
}

// Config says where a node looks for its world.
type Config struct {
	// With none, it founds the world, unless it finds it running by the means below.
	Seeds []string
	// LAN has it call those who announce themselves there, and wait for them before it founds anything.
	LAN bool
	// Remember has it store a list for its next start, and Remembered is the last that it stored.
	Remember   bool
	Remembered []byte
	// Unlisted keeps it from publishing a list.
	Unlisted bool
	// CellSize is that of a world that it founds, unless the node has one.
	CellSize float64
}

// Discovery is a node's dealings with its seeds.
type Discovery struct {
	config   Config
	node     *self.Node
	links    *transport.Links
	listener Listener
	seeds    []*seed
	list     publisher
	nearby   ordered.Map[ident.PeerID, *neighbour]
	memory   memory

	startedAt seam.Time
	patience  time.Duration
	// Whether the node is in the world now, ever was, and has said why it could not get in.
	online, joined, failed bool
	founder                bool
	// Why a peer has turned the node away since the last that let it in.
	barred error
	// When a link last failed, until the node has checked that it still hears others.
	troubledAt, rememberedAt seam.Time
}

// New returns the discovery of a node that has yet to start.
func New(node *self.Node, links *transport.Links, listener Listener, config Config) *Discovery {
	d := &Discovery{node: node, links: links, listener: listener, config: config, patience: joinPatience}
	for _, name := range config.Seeds {
		d.seeds = append(d.seeds, &seed{name: name})
	}
	d.recall()
	return d
}

// Founder reports whether the node has started the world.
func (d *Discovery) Founder() bool { return d.founder }

// Online reports whether the node is in its world now.
func (d *Discovery) Online() bool { return d.online }

// Joined reports whether the node has ever been in its world.
func (d *Discovery) Joined() bool { return d.joined }

// Tick runs the timers. A node that is of use to newcomers, as a cell's server or an ample relay, stays in touch with its
// seeds: they then know whom to send newcomers to, even after a restart, and it notices the end of a partition. So does
// one that has lost all who may serve.
func (d *Discovery) Tick(now seam.Time, inTouch bool) {
	d.startedAt = cmp.Or(d.startedAt, now)
	if calling := d.callNearby(now); !d.joined && len(d.config.Seeds) == 0 && !d.searchesLAN(now, calling) && !d.searchesMemory(now) {
		d.found(now)
	}
	d.checkIfCutOff(now)
	for i, s := range d.seeds {
		if (!d.online || inTouch && s.remembered == nil) && (i == 0 || d.seeds[i-1].err != nil || now.Sub(d.startedAt) >= firstSeedHeadStart) {
			d.attend(now, s)
		}
	}
	switch {
	case d.online:
		d.storeIfDue(now)
		d.publish(now)
	case !d.joined:
		d.reportFailure(now)
	default:
		d.tryRemembered(now)
	}
}

func (d *Discovery) publish(now seam.Time) {
	switch {
	case d.config.Unlisted:
	case d.node.Access != nil:
		d.list.publishDescriptor(d.node)
	default:
		d.list.publish(now, d.node, d.links, d.listener.ServersInUse)
	}
}

func (d *Discovery) found(now seam.Time) {
	d.founder, d.node.CellSize = true, cmp.Or(d.node.CellSize, d.config.CellSize)
	d.listener.Founded(now)
	d.setOnline()
}

func (d *Discovery) tryRemembered(now seam.Time) {
	if now.Sub(d.rememberedAt) >= rememberedEvery {
		d.rememberedAt = now
		for _, c := range d.listener.Remembered(rememberedTries) {
			d.links.To(c).Check()
		}
	}
}

// Described takes a peer's hello.
func (d *Discovery) Described(now seam.Time, link *transport.Link) {
	d.barred = nil
	d.list.remember(link.Contact())
	d.metNearby(now, link.Peer())
	throughSeed, afterAbsence := false, d.joined && !d.online
	for _, s := range d.seeds {
		if wasFailing := s.err != nil; s.reached(link.Peer()) {
			throughSeed, afterAbsence = true, afterAbsence || wasFailing && d.joined
		}
	}
	if throughSeed || !d.online {
		d.listener.Entered(now, link.Peer(), afterAbsence)
	}
	d.setOnline()
}

// Ended takes the end of a link.
func (d *Discovery) Ended(now seam.Time, link *transport.Link, why transport.Ending) {
	if why != transport.Failed && why != transport.Left {
		return
	}
	if d.barred == nil && !d.founder && errors.Is(link.Refusal(), failure.ErrTicket) {
		if d.barred = link.Refusal(); d.joined && !d.online {
			d.listener.StatusChanged(false, d.barred)
		}
	}
	d.list.forget(link.Peer())
	if d.troubledAt == 0 {
		d.troubledAt = now
	}
	for _, s := range d.seeds {
		s.lost(link)
	}
	d.reportFailure(now)
}

func (d *Discovery) setOnline() {
	if !d.online {
		d.online, d.joined, d.troubledAt = true, true, 0
		d.listener.StatusChanged(true, nil)
	}
}

// checkIfCutOff asks, after a link has failed, whether anyone is left. A founder is its own world.
func (d *Discovery) checkIfCutOff(now seam.Time) {
	if d.troubledAt == 0 || d.Founder() || !d.joined {
		return
	}
	var quiet []*transport.Link
	for _, link := range d.links.All() {
		if link.HeardAt() >= d.troubledAt {
			if d.troubledAt, d.barred = 0, nil; !d.online {
				d.Described(now, link)
			}
			return
		}
		if link.Open() {
			quiet = append(quiet, link)
		}
	}
	slices.SortStableFunc(quiet, func(a, b *transport.Link) int { return cmp.Compare(b.HeardAt(), a.HeardAt()) })
	switch waited := now.Sub(d.troubledAt); {
	case !d.online:
	case waited >= cutOffAfter:
		d.online = false
		d.listener.StatusChanged(false, cmp.Or(d.barred, fmt.Errorf("%w: no peer of world %q answers", failure.ErrUnreachable, d.node.WorldName)))
	case len(quiet) > 0 && waited < cutOffAfter/2:
		quiet[0].Check()
	default:
		// The one that was heard last may have gone with the one that was lost.
		for _, link := range quiet[:min(len(quiet), 1+rememberedTries)] {
			link.Check()
		}
		d.tryRemembered(now)
	}
}

// reportFailure says once why a node cannot get in: as soon as every seed has refused it, or when
// patience runs out.
func (d *Discovery) reportFailure(now seam.Time) {
	if d.joined || d.failed || len(d.config.Seeds) == 0 {
		return
	}
	var causes []error
	for _, s := range d.seeds {
		cause := s.err
		if cause == nil {
			cause = fmt.Errorf("%w: no answer", failure.ErrUnreachable)
		}
		if !s.refused() && now.Sub(d.startedAt) < d.patience {
			return
		}
		causes = append(causes, fmt.Errorf("seed %s: %w", s.name, cause))
	}
	d.failed = true
	d.listener.StatusChanged(false, fmt.Errorf("cannot join world %q: %w", d.node.WorldName, errors.Join(causes...)))
}
