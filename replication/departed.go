package replication

import (
	"time"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/replication/log"
)

// No bundle is further behind than this, even if its changes have waited on a link that was all but stuck.
const departedTime = 30 * time.Second

// departed remembers the replicas that have lately been dropped. A projectile may have come and gone on its
// owner's link before a bundle tells the same story, which the game must not hear twice.
type departed struct {
	byID  map[ident.EntityID]departure
	order []ident.EntityID
	// They age only while the node runs. Its clock leaps across a sleep, and an owner that has slept too then tells its last events again.
	awake     time.Duration
	expiredAt seam.Time
}

type departure struct {
	at        time.Duration
	events    log.Events
	despawned bool
}

func (d *departed) add(t *replica) {
	// Its owner may have had it forwarded since its last word, so its events count even outside a crowd. An heir may yet answer a Resume.
	if !t.cursor.Any() && (t.state != ended || !t.shared && t.Entity() == t.id()) {
		return
	}
	if d.byID == nil {
		d.byID = map[ident.EntityID]departure{}
	}
	if _, known := d.byID[t.id()]; !known {
		if len(d.order) == limits.Departed {
			d.dropOldest()
		}
		d.order = append(d.order, t.id())
	}
	d.byID[t.id()] = departure{at: d.awake, events: t.cursor.Events, despawned: t.state == ended}
}

func (d *departed) expire(now seam.Time) {
	d.awake, d.expiredAt = d.awake+min(now.Sub(d.expiredAt), stallPatience), now
	for len(d.order) > 0 && d.awake-d.byID[d.order[0]].at >= departedTime {
		d.dropOldest()
	}
}

func (d *departed) dropOldest() {
	delete(d.byID, d.order[0])
	d.order = d.order[1:]
}
