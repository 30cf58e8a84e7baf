package main

import (
	"crypto/tls"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"
)

const httpsPort = 443

// acmeFlags have a seed get and renew its own certificate.
type acmeFlags struct{ name, email, directory, cache string }

func (f *acmeFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.name, "acme", "", "get an HTTPS certificate for this DNS `name`, whose port 443 must lead here; this accepts the authority's terms")
	flags.StringVar(&f.email, "acme-email", "", "`address` for the authority to write to")
	flags.StringVar(&f.directory, "acme-directory", autocert.DefaultACMEDirectory, "`URL` of the authority")
	flags.StringVar(&f.cache, "acme-cache", "", "`folder` that keeps the certificate (default: in the user's configuration folder)")
}

func (f *acmeFlags) tlsConfig(hasFiles bool, port uint16, log *slog.Logger) (*tls.Config, error) {
	if _, err := netip.ParseAddr(f.name); err == nil || !strings.Contains(f.name, ".") || strings.ContainsAny(f.name, ":/ *") {
		return nil, invalid("--acme %.80q: give a DNS name, such as seed.example.org", f.name)
	}
	if hasFiles {
		return nil, invalid("certificate: give either --acme or --tls-cert")
	}
	if f.cache == "" {
		folder, err := os.UserConfigDir()
		if err != nil {
			return nil, invalid("--acme needs --acme-cache here: %v", err)
		}
		f.cache = filepath.Join(folder, "throng", "acme")
	}
	// A seed that could not keep its certificate would ask at each start, until the authority refuses.
	if err := os.MkdirAll(f.cache, 0o700); err != nil {
		return nil, invalid("--acme-cache: %v", err)
	}
	if port != httpsPort {
		log.Warn("the authority calls port 443, so that must be forwarded to this seed's", "port", port)
	}
	manager := &autocert.Manager{
		Prompt: autocert.AcceptTOS, HostPolicy: autocert.HostWhitelist(f.name), Email: f.email,
		Cache: autocert.DirCache(f.cache), Client: &acme.Client{DirectoryURL: f.directory},
	}
	return manager.TLSConfig(), nil
}

// prime gets the certificate now, since that takes longer than a player waits, and so that a failure is seen.
func (f *acmeFlags) prime(config *tls.Config, log *slog.Logger) {
	hello := &tls.ClientHelloInfo{ServerName: f.name, CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256}}
	if certificate, err := config.GetCertificate(hello); err != nil {
		log.Error("there is no certificate; the next visitor over HTTPS tries again", "name", f.name, "error", err)
	} else {
		log.Info("certificate", "name", f.name, "until", certificate.Leaf.NotAfter)
	}
}
