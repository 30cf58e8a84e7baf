package facade

import (
	"github.com/throng/throng/driver/page"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/peer/contact"
)

// TLSConfig is of no use to a page.
type TLSConfig struct{}

func hasCertificate(*TLSConfig) bool { return false }

// In a browser, each link costs a data channel. With more neighbours than this, a page gets them in bundles.
const mostNeighbours = 64

// The page's script reads the seeds, since it is the one that fetches them.
func checkSeed(string) error { return nil }

func (*Config) web() contact.Web { return contact.Page }

func listen(*Config, ident.WorldID, *harness.Tuning) (*page.Driver, error) { return page.Open() }

func (*Config) readPeerFile() ([]byte, error) { return nil, nil }
