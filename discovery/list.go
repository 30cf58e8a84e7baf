package discovery

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf16"

	"github.com/throng/throng/internal/failure"
	"github.com/throng/throng/internal/geom"
	"github.com/throng/throng/internal/limits"
	"github.com/throng/throng/internal/seam"
	"github.com/throng/throng/peer/contact"
	"github.com/throng/throng/peer/self"
)

// The two formats have the same fields. A peer file has the first, and a running node publishes the second. Both are read
// anywhere, since users keep copies of each.
const fileFormat, liveFormat = 1, 2

var (
	errNoList   = fmt.Errorf("%w: its answer is not a Throng peer list", failure.ErrUnreachable)
	errCutShort = fmt.Errorf("%w: its peer list is damaged or cut short", failure.ErrUnreachable)
)

// opening is how every open world's list of a format starts.
func opening(format int) []byte { return fmt.Appendf(nil, `{"format":%d,"world":`, format) }

// A peerList is what a node tells over HTTP. A copy of it on any web server works as a seed too.
type peerList struct {
	Format int    `json:"format"`
	World  string `json:"world,omitempty"`
	// A closed world sets this, and nothing else.
	Closed *seedDescriptor `json:"closed,omitempty"`
	// Signed contacts: the publisher's, then those of its recent peers, the easiest to dial and the newest first.
	Peers [][]byte `json:"peers,omitempty"`
	// In a world with few enough cells in use, all their servers, and the size of a cell. A newcomer can
	// then subscribe while its hello with the seed is still under way.
	Servers  [][]byte `json:"servers,omitempty"`
	CellSize float64  `json:"cell_size,omitempty"`
	// In a flash crowd, the chance with which a newcomer should dial one of the others instead of the publisher, and
	// some relays with ample upstream.
	Elsewhere float64  `json:"elsewhere,omitempty"`
	Relays    [][]byte `json:"relays,omitempty"`
}

// passOnServers passes on the servers in a list that a seed has just written.
func (d *Discovery) passOnServers(now seam.Time, list *peerList) {
	if d.joined || len(list.Servers) == 0 || len(list.Servers) > limits.ListedServers ||
		!geom.Between(list.CellSize, limits.MinCellSize, limits.MaxCellSize) || d.node.CellSize != 0 && d.node.CellSize != list.CellSize {
		return
	}
	d.node.CellSize = list.CellSize
	d.listener.ServersListed(now, openAll(d.node, list.Servers, limits.ListedServers))
}

// openAll returns the good contacts among the first of a list, but for this node's.
func openAll(node *self.Node, list [][]byte, limit int) (contacts []*contact.Contact) {
	for _, signed := range list[:min(len(list), limit)] {
		if listed, ok := node.Contacts.Open(signed); ok && listed.Peer != node.Peer {
			contacts = append(contacts, listed)
		}
	}
	return contacts
}

func newList(node *self.Node, peers []*contact.Contact) *peerList {
	list := &peerList{Format: liveFormat, World: node.WorldName}
	for _, c := range peers {
		list.Peers = append(list.Peers, c.Signed)
	}
	return list
}

func (l *peerList) encode() []byte {
	body, _ := json.Marshal(l) // Numbers, text and bytes cannot fail.
	return body
}

func parseList(world string, body []byte) (list peerList, err error) {
	// The format is read even if the other fields of a later one have types that do not fit.
	err = json.Unmarshal(plainText(body), &list)
	switch {
	case list.Format < 0 || list.Format > liveFormat:
		return list, fmt.Errorf("%w: its peer list has format %d, and this node reads up to %d", failure.ErrVersion, list.Format, liveFormat)
	case err != nil && (bytes.HasPrefix(plainText(body), opening(fileFormat)) || bytes.HasPrefix(plainText(body), opening(liveFormat))):
		return list, errCutShort
	case err != nil || list.Format == 0:
		return list, errNoList
	case list.World != world:
		return list, fmt.Errorf("%w: it is in world %.*q, not %q", failure.ErrWorld, limits.Name, list.World, world)
	}
	return list, nil
}

// plainText undoes what Windows does to a list that is saved as a file.
func plainText(body []byte) []byte {
	wide, ok := bytes.CutPrefix(body, []byte("\xff\xfe"))
	if !ok {
		return bytes.TrimPrefix(body, []byte("\uFEFF"))
	}
	units := make([]uint16, len(wide)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(wide[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}

// CheckRemembered says why a file's contents are not a world's remembered list, and so must not be replaced by one.
// What a crash may leave of a list can be.
func CheckRemembered(world string, body []byte) error {
	_, err := parseList(world, body)
	if errors.Is(err, errCutShort) || bytes.HasPrefix(opening(fileFormat), bytes.Trim(plainText(body), " \t\r\n\x00")) {
		return nil
	}
	if errors.Is(err, errNoList) {
		return fmt.Errorf("%w: it holds something other than a Throng peer list", failure.ErrInvalid)
	}
	return err
}

// readList returns the contacts in a seed's list, but for this node's.
func readList(node *self.Node, body []byte) ([]*contact.Contact, error) {
	list, err := parseList(node.WorldName, body)
	if err != nil {
		return nil, err
	}
	contacts := openAll(node, list.Peers, limits.ListedPeers)
	if len(contacts) == 0 {
		return nil, fmt.Errorf("%w: its peer list names no other peer with a good signature", failure.ErrUnreachable)
	}
	return contacts, nil
}
