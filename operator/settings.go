package operator

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/throng/throng/facade"
	_ "github.com/throng/throng/gateway/pages" // The settings can ask for them.
	"github.com/throng/throng/operator/daemon"
	"github.com/throng/throng/operator/worldfile"
	"github.com/throng/throng/peer/ticket"
)

// An operator that has the authority's key signs its own ticket at each start, and no run lasts this long.
const ownTicketLife = 10 * 365 * 24 * time.Hour

// Settings are all that it takes to run an operator. A studio's program loads them, adds its services and tasks to
// Operator, and calls Run.
type Settings struct {
	Node     facade.Config
	Operator Config
	// With an empty Admin.Listen, there are no admin routes.
	Admin AdminConfig
	// TicketFile is read every minute, for a later ticket than Node.Ticket. Empty: none.
	TicketFile string
	// OnStart is called once the operator is up, and OnEvent with each event of its node. Both may be nil, and are called
	// from Run. A process that has been replaced and then takes over again calls OnStart again, with a new Operator.
	OnStart func(*Operator)
	OnEvent func(facade.Event)
}

// LoadSettings reads a throng.toml and the keys, ticket and token that it names. It makes no file. The log goes to a
// writer, usually os.Stderr.
func LoadSettings(path string, log io.Writer) (*Settings, error) {
	file, err := worldfile.Read(path)
	if err != nil {
		return nil, err
	}
	logger, network := daemon.NewLogger(cmp.Or(log, io.Discard), file.Log.Format, file.LogLevel), file.Network
	s := &Settings{
		Node: facade.Config{
			World: file.World, Version: file.GameVersion, Compatible: facade.Versions(file.CompatibleVersions...),
			Authority: file.Authority, CellSize: file.CellSize, PeerFile: file.Files.Peers,
			Listen: network.Listen, Seeds: network.Join, Upstream: cmp.Or(network.Upstream, facade.Unlimited), Downstream: network.Downstream,
			LAN: network.LAN, PortMapping: network.MapPort, PublicRanges: file.PublicRanges, Logger: logger,
			AcceptPages: network.AcceptPages, PageOrigins: network.PageOrigins,
		},
		Operator:   Config{Store: file.Files.Store, Logger: logger, settingsFile: path},
		Admin:      AdminConfig{Listen: file.Admin.Listen, TokenFile: file.TokenFile, Logger: logger},
		TicketFile: file.Files.Ticket,
	}
	if file.Authority != "" && BanFile(file.Files.Store) == "" {
		s.Node.BanFile = path + bansSuffix
	}
	s.Node.Downstream = daemon.Downstream(&s.Node)
	if s.Node.TLS, err = daemon.TLS(network.TLSCert, network.TLSKey, logger); err != nil {
		return nil, err
	}
	if s.Node.Key, err = daemon.ReadKey(file.Files.Key); err != nil {
		return nil, fmt.Errorf("%w; restore it, or for a new operator make one with \"throng operator id\"", err)
	}
	if file.Admin.TokenFile != "" {
		if s.Admin.Token, err = daemon.ReadWord(file.Admin.TokenFile); err != nil {
			return nil, fmt.Errorf("reading the admin token: %w", err)
		}
	}
	if s.Node.Ticket, err = ownTicket(file, facade.PeerIDOf(s.Node.Key)); err != nil {
		return nil, err
	}
	return s, nil
}

func ownTicket(file *worldfile.File, peer facade.PeerID) (string, error) {
	if file.Authority == "" {
		return "", nil
	}
	if file.Files.Ticket == "" {
		authority, err := authorityOf(file)
		if err != nil {
			return "", err
		}
		return authority.Issue(facade.Holder{Peer: peer, Name: "operator", Role: facade.RoleOperator, Expires: time.Now().Add(ownTicketLife)})
	}
	text, err := daemon.ReadTicket(file.Files.Ticket)
	if err != nil {
		return "", err
	}
	// The ticket's rules are the ones that hold, and the file must not seem to say otherwise.
	switch t, _ := ticket.Parse(text); {
	case !t.Operates():
		return "", file.Errorf("files.ticket", "it has the role %q; issue one with --role operator", t.Role)
	case t.OperatorsServe != file.Rules.OperatorsServe:
		return "", file.Errorf("rules.operators_serve", "the ticket was issued with %v", t.OperatorsServe)
	case t.OperatorsNeeded != file.Rules.OperatorsNeeded:
		return "", file.Errorf("rules.operators_needed", "the ticket was issued with %d", t.OperatorsNeeded)
	}
	return text, nil
}

// LoadAuthority returns the authority of a throng.toml, with its rules, as a login service needs it.
func LoadAuthority(path string) (*Authority, error) {
	file, err := worldfile.Read(path)
	if err != nil {
		return nil, err
	}
	return authorityOf(file)
}

func authorityOf(file *worldfile.File) (*Authority, error) {
	if file.Files.AuthorityKey == "" {
		return nil, file.Errorf("files.authority_key", "it takes the authority's key to sign a ticket or a ban")
	}
	key, err := daemon.ReadKey(file.Files.AuthorityKey)
	if err != nil {
		return nil, err
	}
	if public := facade.PeerIDOf(key).String(); public != file.Authority {
		return nil, file.Errorf("authority", "%s holds the key of %s", file.Files.AuthorityKey, public)
	}
	return NewAuthority(file.World, key, Rules(file.Rules))
}
