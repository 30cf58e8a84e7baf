package facade

import (
	"fmt"
	"log/slog"

	"github.com/throng/throng/driver/keep"
	"github.com/throng/throng/engine"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/ticket"
)

// startWithBans comes before the driver runs the node, and so before anyone is admitted.
func (n *Node) startWithBans(config *Config, known [][]byte) error {
	if n.engine.Access() == nil {
		return nil
	}
	bans := make([]*ticket.Ban, len(known))
	for i, signed := range known {
		bans[i] = ticket.ReadBan(signed)
	}
	n.engine.RecallBans(n.driver.Now(), bans)
	if config.BanFile == "" {
		return nil
	}
	hold, err := n.readBans(config.BanFile, config.logger())
	if err != nil {
		return err
	}
	return hold()
}

func (n *Node) readBans(path string, log *slog.Logger) (hold func() error, err error) {
	if n.banFile.Load() != nil {
		return func() error { return nil }, nil
	}
	file, bans, err := keep.OpenBanFile(path, log)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if forged := n.engine.RecallBans(n.driver.Now(), bans); forged > 0 {
		return nil, file.Refuse(fmt.Errorf("%w: it is damaged or another world's, since this world's authority has not signed %d of its %d bans",
			ErrInvalid, forged, len(bans)))
	}
	return func() error { return n.keepBans(file) }, nil
}

// keepBans writes the file at once, so that one which cannot be written is found out before there is a ban to lose.
func (n *Node) keepBans(file *keep.BanFile) error {
	n.mu.Lock()
	n.banFile.Store(file)
	n.handOverBans(file)
	n.mu.Unlock()
	if err := file.Flush(); err != nil {
		n.banFile.Store(nil)
		_ = file.Close() // It says the same.
		return err
	}
	return nil
}

// saveBans is called with the lock, after whatever may have changed them.
func (n *Node) saveBans() {
	file := n.banFile.Load()
	if file == nil || n.engine.Access().Revision() == n.bansSaved {
		return
	}
	if n.handOverBans(file); n.virtual {
		_ = file.Flush() // No virtual time may pass meanwhile. The file logs a failure.
	}
}

func (n *Node) handOverBans(file *keep.BanFile) {
	access := n.engine.Access()
	n.bansSaved = access.Revision()
	file.Set(access.Known())
}

func (n *Node) publishBan(ban *ticket.Ban) error {
	err := errNodeClosed
	n.do(func(now seam.Time, e *engine.Engine) { err = e.PublishBan(now, ban) })
	if file := n.banFile.Load(); err == nil && file != nil {
		if err = file.Flush(); err != nil {
			return fmt.Errorf("the ban holds, but may not outlast a restart: %w", err)
		}
	}
	return err
}

func (n *Node) closeBans() error {
	if file := n.banFile.Load(); file != nil {
		return file.Close()
	}
	return nil
}
