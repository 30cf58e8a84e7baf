package facade

import (
	"slices"
	"strings"

	"github.com/throng/throng/internal/ident"
)

// Versions returns a Config.Compatible that accepts those that are listed. One that ends in * stands for all that start
// with the rest of it, so "1.*" accepts "1.0" and "1.4.2", and not "10.0".
func Versions(accepted ...string) func(version string) bool {
	accepted = slices.Clone(accepted)
	return func(version string) bool {
		return slices.ContainsFunc(accepted, func(pattern string) bool {
			start, open := strings.CutSuffix(pattern, "*")
			return version == pattern || open && strings.HasPrefix(version, start)
		})
	}
}

// VersionOf returns the Config.Version of a peer, and false unless the node has a link to it. An operator has one to each peer
// whose request it is answering.
func (n *Node) VersionOf(peer PeerID) (string, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.engine.VersionOf(ident.PeerID(peer))
}
