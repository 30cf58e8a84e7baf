//go:build !js

package facade

import (
	"crypto/tls"
	"fmt"
	"slices"

	"github.com/throng/throng/discovery"
	"github.com/throng/throng/driver"
	"github.com/throng/throng/internal/harness"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/origin"
	"github.com/throng/throng/peer/contact"
)

// TLSConfig is that of package crypto/tls, which a web page then need not download.
type TLSConfig = tls.Config

func hasCertificate(c *TLSConfig) bool {
	return len(c.Certificates) > 0 || c.GetCertificate != nil || c.GetConfigForClient != nil
}

// The upstream decides how many neighbours a node has links to.
const mostNeighbours = 0

func checkSeed(seed string) error { return driver.CheckSeed(seed) }

func (c *Config) web() contact.Web {
	if c.AcceptPages {
		return contact.TakesPages
	}
	return contact.NoPages
}

func listen(config *Config, world ident.WorldID, tuning *harness.Tuning) (*driver.Driver, error) {
	origins, err := origin.Parse(config.PageOrigins)
	if err != nil {
		return nil, err
	}
	var changingLag func() driver.Lag
	if tuning.Lag != nil {
		changingLag = func() driver.Lag { return driver.Lag(tuning.Lag()) }
	}
	return driver.Listen(driver.Config{
		World: world, Key: config.Key, Listen: config.Listen, Pages: config.AcceptPages, Origins: origins,
		Lag: driver.Lag(config.Lag), ChangingLag: changingLag, ListenPacket: tuning.ListenPacket, Carried: tuning.Carried, Logger: config.logger(),
		TLS: config.TLS, PeerFile: config.PeerFile, PortMapping: config.PortMapping, LAN: config.LAN, Public: slices.Clone(config.PublicRanges),
	})
}

func (c *Config) readPeerFile() ([]byte, error) {
	if c.PeerFile == "" {
		return nil, nil
	}
	body, err := driver.ReadPeerFile(c.PeerFile)
	if err != nil {
		return nil, err
	}
	if err := discovery.CheckRemembered(c.World, body); err != nil {
		return nil, fmt.Errorf("peer file %q: %w; name another file, or delete this one", c.PeerFile, err)
	}
	return body, nil
}
