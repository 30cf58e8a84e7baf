package endpoint

import (
	"net/netip"
	"time"

	"github.com/throng/throng/internal/addrquota"
	"github.com/throng/throng/internal/seam"
)

// load counts the initiations that have been read in the present second.
type load struct {
	until                        seam.Time
	unproven, proven, mismatched int
	byAddress                    map[addrquota.Source]int
}

func (l *load) advance(now seam.Time) {
	if now >= l.until {
		*l = load{until: now.Add(time.Second)}
	}
}

func (l *load) admitsMismatch(now seam.Time) bool {
	l.advance(now)
	l.mismatched++
	return l.mismatched <= unprovenPerSecond
}

func (l *load) admitsUnproven(now seam.Time) bool {
	l.advance(now)
	l.unproven++
	return l.unproven <= unprovenPerSecond
}

func (l *load) admitsProven(addr netip.Addr) bool {
	from := addrquota.SourceOf(addr)
	if l.proven >= provenPerSecond || l.byAddress[from] >= provenPerAddress {
		return false
	}
	if l.byAddress == nil {
		l.byAddress = map[addrquota.Source]int{}
	}
	l.proven++
	l.byAddress[from]++
	return true
}
