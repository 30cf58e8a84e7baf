package operator

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/operator/internal/store"
	"github.com/throng/throng/operator/internal/store/postgres"
)

// Repair mends a stopped operator's store if its only damage is one torn meta page, as a power cut can leave. That may undo
// the store's last write, and lost then has a line of text for each thing that this had changed. A store that is whole is
// left as it is, and so is one with other damage, which gives ErrDamaged.
func Repair(path string) (repaired bool, lost []string, err error) {
	if postgres.Named(path) {
		return false, nil, fmt.Errorf("%w: only a file can be repaired; PostgreSQL recovers by itself", facade.ErrInvalid)
	}
	repaired, records, err := store.Repair(path)
	own := &facts{}
	if len(records) > 0 {
		_ = store.Peek(path, store.Facts, func(s store.Reader) error { // Without them, a static entity's id lacks its creator.
			stored, err := readFacts(s)
			own = cmp.Or(stored, own)
			return err
		})
	}
	for _, r := range records {
		if line := describe(r, ident.PeerID(own.Peer)); line != "" && !slices.Contains(lost, line) {
			lost = append(lost, line)
		}
	}
	return repaired, lost, err
}

// describe is empty for the store's own bookkeeping.
func describe(r store.Record, operator ident.PeerID) string {
	var peer ident.PeerID
	copy(peer[:], r.Key)
	switch r.Table {
	case store.Values:
		return fmt.Sprintf("the value %q", r.Key)
	case store.Tasks:
		return fmt.Sprintf("the task %q", r.Key)
	case store.Entities:
		id, _ := ident.EntityFromBytes([]byte(r.Key))
		return fmt.Sprint("the entity ", publicID(id))
	case store.Statics:
		return fmt.Sprint("the entity ", publicID(idAtEnd([]byte(r.Key)).Of(operator)))
	case store.Bans:
		return fmt.Sprint("the ban of ", peer)
	case store.Receipts:
		return fmt.Sprint("the answer to a request of ", peer)
	}
	if r.Key == string(setUpKey) {
		return "the run of Config.Setup"
	}
	return ""
}
