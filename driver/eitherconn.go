package driver

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"slices"
	"sync"
)

// tlsHandshakeRecord is the first byte from a TLS client. No HTTP method starts with it.
const tlsHandshakeRecord = 0x16

// An eitherConn speaks TLS if its client does. It finds out on first use, so that Accept waits for nobody.
type eitherConn struct {
	net.Conn
	config *tls.Config

	choice sync.Once
	chosen io.ReadWriter
	err    error
}

func (c *eitherConn) choose() {
	first := make([]byte, 1)
	if _, c.err = io.ReadFull(c.Conn, first); c.err != nil {
		return
	}
	whole := replayedConn{c.Conn, io.MultiReader(bytes.NewReader(first), c.Conn)}
	if c.chosen = whole; first[0] == tlsHandshakeRecord {
		c.chosen = tls.Server(whole, c.config)
	}
}

func (c *eitherConn) Read(b []byte) (int, error) {
	if c.choice.Do(c.choose); c.err != nil {
		return 0, c.err
	}
	return c.chosen.Read(b)
}

func (c *eitherConn) Write(b []byte) (int, error) {
	if c.choice.Do(c.choose); c.err != nil {
		return 0, c.err
	}
	return c.chosen.Write(b)
}

type replayedConn struct {
	net.Conn
	source io.Reader
}

func (c replayedConn) Read(b []byte) (int, error) { return c.source.Read(b) }

// withoutHTTP2 offers only what the server speaks on an eitherConn.
func withoutHTTP2(config *tls.Config) *tls.Config {
	if config = config.Clone(); config != nil {
		// Others stay, such as the one by which an ACME authority checks a name.
		others := slices.DeleteFunc(slices.Clone(config.NextProtos), func(name string) bool { return name == "h2" || name == "http/1.1" })
		config.NextProtos = append([]string{"http/1.1"}, others...)
	}
	return config
}
