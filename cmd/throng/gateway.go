package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/gateway/dis"
	"github.com/throng/throng/gateway/globe"
	"github.com/throng/throng/gateway/view"
	"github.com/throng/throng/gateway/web"
	"github.com/throng/throng/operator/daemon"
)

// A gateway logs its counts this often.
const countsEvery = time.Minute

func gatewayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "gateway",
		Short: "Bridge a world to browsers, DIS simulators or X-Plane",
		Args:  cobra.ArbitraryArgs,
		RunE:  needsCommand("web, dis or xplane"),
	}
	command.AddCommand(webCommand(), disCommand(), xplaneCommand())
	return command
}

// globeFlags are those of the gateways whose world lies on the globe.
type globeFlags struct {
	peerFlags
	origin, up, scene, views string
	interest                 float64
}

func (f *globeFlags) add(command *cobra.Command) {
	f.peerFlags.add(command, ":0")
	flags := command.Flags()
	flags.Lookup("cell-size").Usage = fmt.Sprintf("cell `size` of a world that this gateway founds, in metres (default %d, or four times --interest)", dis.DefaultCellSize)
	flags.StringVar(&f.origin, "origin", "", "`latitude,longitude[,height]` of the world's origin, the same at every gateway (default: the earth's centre)")
	flags.StringVar(&f.up, "up", "z", "the world's `axis` that points up at --origin: z, or y")
	flags.StringVar(&f.scene, "scene", "", "the world's `scene` to play in")
	flags.Float64Var(&f.interest, "interest", dis.DefaultInterest, "how far each entity sees, in `metres`; the default is cut to the world's cell size")
	flags.StringVar(&f.views, "views", "", "`host:port` on which to serve what the gateway sees, as KML and X3D")
}

func (f *globeFlags) frame(command *cobra.Command) (globe.Frame, error) {
	switch {
	case f.up != "y" && f.up != "z":
		return globe.Frame{}, invalid("--up %.20q: choose z or y", f.up)
	case f.origin == "" && command.Flags().Changed("up"):
		return globe.Frame{}, invalid("--up: it needs --origin")
	case !(f.interest >= 1 && f.interest <= 1e7):
		return globe.Frame{}, invalid("--interest %g: give metres, from 1 to 10000000", f.interest)
	case len(f.scene) > facade.MaxNameSize:
		return globe.Frame{}, invalid("--scene: give at most %d bytes", facade.MaxNameSize)
	case f.origin == "":
		return globe.Geocentric(), nil
	}
	origin, err := globe.ParsePlace(f.origin)
	return globe.At(origin, f.up == "y"), err
}

// A bridge is a DIS or an X-Plane gateway that has its node.
type bridge struct {
	stepEvery time.Duration
	step      func()
	sightings func() []view.Sighting
	counts    func() []any
	close     func()
	// It reports whether a gateway with another frame has been met.
	otherFrame func() bool
	// For the line of the log that says it is up.
	details []any
}

// run joins the world, has start make the bridge, and steps that until the command is ended.
func (f *globeFlags) run(command *cobra.Command, log *slog.Logger, start func(*facade.Node) (*bridge, error)) (err error) {
	config, err := f.resolvePeer(log)
	if err != nil {
		return err
	}
	if config.CellSize == 0 && len(config.Seeds) == 0 && !config.LAN && config.PeerFile == "" {
		config.CellSize = f.interest * dis.DefaultCellSize / dis.DefaultInterest
	}
	node, err := facade.Join(command.Context(), config)
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	if f.interest > node.CellSize() && !command.Flags().Changed("interest") {
		f.interest = node.CellSize()
		log.Warn("the world's cells are small, so entities see only this far; its founder can give a larger --cell-size", "interest", f.interest)
	}
	b, err := start(node)
	if err != nil {
		return err
	}
	if f.views != "" {
		listener, err := listenWeb("views", f.views)
		if err != nil {
			return err
		}
		defer serveWeb(listener, onlyByAddress(view.Handler(config.World, b.sightings)), log)()
		b.details = append(b.details, "views", urlOf("http", listener)+"world.kml")
	}
	log.Info("bridging", append([]any{"world", config.World, "addr", node.Addr()}, b.details...)...)
	if _, err = fmt.Fprintln(command.OutOrStdout(), node.Addr()); err == nil {
		err = b.loop(command.Context(), &daemon.Monitor{Node: node, Log: log, TicketFile: f.ticketFile})
	}
	return err
}

// loop returns an error if another peer has the key.
func (b *bridge) loop(ctx context.Context, monitor *daemon.Monitor) error {
	defer b.close()
	warned := false
	for steps, counts := time.Tick(b.stepEvery), time.Tick(countsEvery); ; {
		select {
		case <-steps:
			if monitor.Ousted() {
				return facade.ErrKeyInUse
			}
			if b.step(); !warned && b.otherFrame() {
				warned = true
				monitor.Log.Warn("another gateway has another --origin or --up, so its entities are left out; give all gateways of a world the same")
			}
		case <-counts:
			monitor.RenewTicket()
			monitor.Log.Info("status", b.counts()...)
		case <-ctx.Done():
			monitor.Log.Info("leaving", b.counts()...)
			return nil
		}
	}
}

func onlyByAddress(views http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if web.IsLiteralHost(r.Host) {
			views.ServeHTTP(w, r)
		} else {
			http.Error(w, "open the views by their IP address, or as localhost", http.StatusForbidden)
		}
	})
}

// loggingSend says once a minute that sending fails, as when the network is down.
func loggingSend(send func([]byte) error, log *slog.Logger) func([]byte) {
	seldom := rate.Sometimes{Interval: countsEvery}
	return func(datagram []byte) {
		if err := send(datagram); err != nil {
			seldom.Do(func() { log.Warn("a datagram could not be sent", "error", err) })
		}
	}
}
