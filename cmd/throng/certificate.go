package main

import (
	"crypto/tls"
	"log/slog"
	"sync"
	"time"
)

// Certificates are renewed every few months, and a seed runs for longer.
const rereadCertificateEvery = time.Minute

// A certificate is read again from its files from time to time. If that fails, the last good one is kept.
type certificate struct {
	certFile, certKeyFile string
	log                   *slog.Logger

	mu     sync.Mutex
	loaded *tls.Certificate
	readAt time.Time
}

// tlsConfig returns nil if no files were named.
func (c *certificate) tlsConfig() (*tls.Config, error) {
	if c.certFile == "" && c.certKeyFile == "" {
		return nil, nil
	}
	if c.certFile == "" || c.certKeyFile == "" {
		return nil, invalid("certificate: give both --tls-cert and --tls-key")
	}
	if err := c.read(); err != nil {
		return nil, invalid("certificate in %q and %q: %v", c.certFile, c.certKeyFile, err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: c.current}, nil
}

func (c *certificate) read() error {
	c.readAt = time.Now()
	loaded, err := tls.LoadX509KeyPair(c.certFile, c.certKeyFile)
	if err == nil {
		c.loaded = &loaded
	}
	return err
}

func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= rereadCertificateEvery {
		if err := c.read(); err != nil {
			c.log.Warn("keeping the old certificate", "error", err)
		}
	}
	return c.loaded, nil
}
