// Package worldfile reads and writes throng.toml. It opens none of the files that this names.
//
// It is an engine part, not public API. It may import the store and what lies below facade, and not package operator.
package worldfile

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/throng/throng/driver"
	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/property"
	"github.com/throng/throng/internal/tomlfile"
	"github.com/throng/throng/operator/internal/store/postgres"
)

const (
	// Name is the file's usual one.
	Name   = "throng.toml"
	format = 1
	// LeastBandwidth is in bytes a second. A smaller figure was meant in other units.
	LeastBandwidth = 16_000
)

// A File has been checked, and its paths lead from the working directory.
type File struct {
	Format             int      `toml:"format"`
	World              string   `toml:"world"`
	Authority          string   `toml:"authority"`
	GameVersion        string   `toml:"game_version"`
	CompatibleVersions []string `toml:"compatible_versions"`
	CellSize           float64  `toml:"cell_size"`

	Rules struct {
		OperatorsServe  bool `toml:"operators_serve"`
		OperatorsNeeded int  `toml:"operators_needed"`
	} `toml:"rules"`
	Files struct {
		AuthorityKey string `toml:"authority_key"`
		Key          string `toml:"key"`
		Ticket       string `toml:"ticket"`
		Store        string `toml:"store"`
		Peers        string `toml:"peers"`
	} `toml:"files"`
	Network struct {
		Listen       string   `toml:"listen"`
		Join         []string `toml:"join"`
		Upstream     int      `toml:"upstream"`
		Downstream   int      `toml:"downstream"`
		TLSCert      string   `toml:"tls_cert"`
		TLSKey       string   `toml:"tls_key"`
		LAN          bool     `toml:"lan"`
		AcceptPages  bool     `toml:"accept_pages"`
		PageOrigins  []string `toml:"page_origins"`
		MapPort      bool     `toml:"map_port"`
		PublicRanges []string `toml:"public_ranges"`
	} `toml:"network"`
	Admin struct {
		Listen    string `toml:"listen"`
		TokenFile string `toml:"token_file"`
	} `toml:"admin"`
	Log struct {
		Format string `toml:"format"`
		Level  string `toml:"level"`
	} `toml:"log"`

	*tomlfile.Source `toml:"-"`
	LogLevel         slog.Level     `toml:"-"`
	PublicRanges     []netip.Prefix `toml:"-"`
	// TokenFile is Admin.TokenFile, or else one beside the store's file, since that folder can be written to, or beside this one.
	TokenFile string `toml:"-"`
}

// Read reads and checks a file.
func Read(path string) (*File, error) {
	f := &File{Format: format}
	f.Files.Key, f.Files.Store, f.Network.Listen, f.Log.Format, f.Log.Level = KeyName, "world.store", DefaultListen, "text", "info"
	source, err := tomlfile.Read(path, f)
	if f.Format > format {
		return nil, fmt.Errorf("%w: %s has format %d, and this program reads %d", failure.ErrVersion, path, f.Format, format)
	}
	if err != nil {
		return nil, err
	}
	f.Source = source
	if err := postgres.CheckLocation(f.Files.Store); err != nil && f.Files.Store != "" {
		return nil, fmt.Errorf("%w: %s: files.store: %w", failure.ErrInvalid, path, err) // Errorf would quote a password.
	}
	if err := cmp.Or(f.checkWorld(), f.checkNetwork(), f.checkAdmin(), f.checkLog(), f.placeFiles(path)); err != nil {
		return nil, err
	}
	beside := f.Files.Store
	if postgres.Named(beside) {
		beside = path
	}
	f.TokenFile = cmp.Or(f.Admin.TokenFile, filepath.Join(filepath.Dir(beside), TokenName))
	return f, nil
}

func (f *File) checkWorld() error {
	_, authorityErr := ident.ParsePeer(f.Authority)
	switch {
	case f.Format != format:
		return f.Errorf("format", "give %d", format)
	case f.World == "":
		return f.Errorf("world", "give the world's name")
	case property.CheckName("", f.World) != nil:
		return f.Errorf("world", "give at most %d bytes", limits.Name)
	case property.CheckName("", f.GameVersion) != nil:
		return f.Errorf("game_version", "give at most %d bytes", limits.Name)
	case f.CellSize != 0 && !geom.Between(f.CellSize, limits.MinCellSize, limits.MaxCellSize):
		return f.Errorf("cell_size", "give one from %g to %g", limits.MinCellSize, limits.MaxCellSize)
	case f.Authority != "" && authorityErr != nil:
		return f.Errorf("authority", "give the authority's public key, which is 52 characters of a-z and 2-7")
	case f.Rules.OperatorsNeeded < 0 || f.Rules.OperatorsNeeded > limits.OperatorsNeeded:
		return f.Errorf("rules.operators_needed", "give from 0 to %d", limits.OperatorsNeeded)
	case f.Authority != "" && f.Files.AuthorityKey == "" && f.Files.Ticket == "":
		return f.Errorf("files.ticket", "a closed world needs either this or authority_key")
	case f.Authority != "":
		return nil
	}
	// A line that has been lost must not open a world unnoticed.
	for _, closed := range []struct {
		key string
		set bool
	}{
		{"files.authority_key", f.Files.AuthorityKey != ""}, {"files.ticket", f.Files.Ticket != ""},
		{"rules.operators_serve", f.Rules.OperatorsServe}, {"rules.operators_needed", f.Rules.OperatorsNeeded != 0},
	} {
		if closed.set {
			return f.Errorf(closed.key, "this is for a closed world, and the file names no authority")
		}
	}
	return nil
}

func (f *File) checkNetwork() error {
	n := &f.Network
	const bandwidth = "give bytes a second, at least %d, such as 12_500_000 for 100 Mbit/s"
	switch {
	case !IsHostPort(n.Listen):
		return f.Errorf("network.listen", "write host:port, or :4700 for every interface")
	case n.Upstream != 0 && n.Upstream < LeastBandwidth:
		return f.Errorf("network.upstream", bandwidth, LeastBandwidth)
	case n.Downstream != 0 && n.Downstream < LeastBandwidth:
		return f.Errorf("network.downstream", bandwidth, LeastBandwidth)
	case n.TLSCert != "" && n.TLSKey == "":
		return f.Errorf("network.tls_cert", "give tls_key as well")
	case n.TLSCert == "" && n.TLSKey != "":
		return f.Errorf("network.tls_key", "give tls_cert as well")
	}
	for _, seed := range n.Join {
		if err := driver.CheckSeed(seed); err != nil {
			return f.Errorf("network.join", "%s", strings.TrimLeft(strings.TrimPrefix(err.Error(), failure.ErrInvalid.Error()), ": "))
		}
	}
	for _, text := range n.PublicRanges {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return f.Errorf("network.public_ranges", "%.80q is no address with a prefix length, such as 198.18.0.0/15", text)
		}
		f.PublicRanges = append(f.PublicRanges, prefix)
	}
	return nil
}

func (f *File) checkAdmin() error {
	switch a := f.Admin; {
	case a.Listen == "":
	case !IsHostPort(a.Listen):
		return f.Errorf("admin.listen", "write host:port, such as %s", DefaultAdmin)
	case a.TokenFile == "" && !IsLoopback(a.Listen):
		return f.Errorf("admin.listen", "an address that is not loopback needs a token_file")
	}
	return nil
}

func (f *File) checkLog() error {
	if f.Log.Format != "text" && f.Log.Format != "json" {
		return f.Errorf("log.format", `give "text" or "json"`)
	}
	if f.LogLevel.UnmarshalText([]byte(f.Log.Level)) != nil {
		return f.Errorf("log.level", `give "debug", "info", "warn" or "error"`)
	}
	return nil
}

// placeFiles makes the paths lead from the working directory, and sees that no file is used for two things.
func (f *File) placeFiles(own string) error {
	used := map[string]string{filepath.Clean(own): "the settings"}
	for _, file := range []struct {
		key      string
		path     *string
		required bool
	}{
		{"files.authority_key", &f.Files.AuthorityKey, false}, {"files.key", &f.Files.Key, true}, {"files.ticket", &f.Files.Ticket, false},
		{"files.store", &f.Files.Store, true}, {"admin.token_file", &f.Admin.TokenFile, false},
		{"network.tls_cert", &f.Network.TLSCert, false}, {"network.tls_key", &f.Network.TLSKey, false}, {"files.peers", &f.Files.Peers, false},
	} {
		if *file.path == "" {
			if file.required {
				return f.Errorf(file.key, "name a file")
			}
			continue
		}
		if file.path == &f.Files.Store && postgres.Named(f.Files.Store) {
			continue
		}
		if strings.HasPrefix(*file.path, "~") {
			return f.Errorf(file.key, "write the path in full, without ~")
		}
		if !filepath.IsAbs(*file.path) {
			*file.path = filepath.Join(filepath.Dir(own), *file.path)
		}
		// One PEM file may hold both a certificate and its key.
		if other := used[*file.path]; other != "" && file.key != "network.tls_key" {
			return f.Errorf(file.key, "that file is used for %s", other)
		}
		used[*file.path] = file.key
	}
	return nil
}

// IsHostPort reports whether an address has a port, and perhaps a host.
func IsHostPort(addr string) bool {
	_, port, splitErr := net.SplitHostPort(addr)
	_, parseErr := strconv.ParseUint(port, 10, 16)
	return splitErr == nil && parseErr == nil
}

// IsLoopback reports whether a host, with or without a port, can only be this machine.
func IsLoopback(addr string) bool {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		host = strings.Trim(addr, "[]")
	}
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
