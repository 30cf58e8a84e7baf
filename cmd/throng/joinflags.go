package main

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/throng/throng/driver"
	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator/daemon"
)

const defaultPort = "4700"

// joinFlags are the flags of every command that joins a world.
type joinFlags struct {
	config                   facade.Config
	publicRanges, compatible []string
	keyFile, ticketFile      string
}

func (f *joinFlags) add(command *cobra.Command, defaultListen string) {
	flags := command.Flags()
	flags.StringVar(&f.config.World, "world", "", "the world's `name` (required)")
	flags.StringVar(&f.config.Listen, "listen", defaultListen, "`host:port` to listen on; with no host, every interface")
	flags.StringArrayVar(&f.config.Seeds, "join", nil, "`address` of a peer of the running world; may be repeated")
	flags.StringVar(&f.config.Version, "game-version", "", "the game's `version`; peers with another are refused")
	flags.StringArrayVar(&f.compatible, "compatible", nil, "another `version` to play with, or with * at its end all that start so; may be repeated")
	flags.StringVar(&f.keyFile, "key", "", "`file` that holds this peer's key; made if it is missing, unless there is a ticket")
	flags.StringVar(&f.config.Authority, "authority", "", "the public `key` of a closed world's authority")
	flags.StringVar(&f.ticketFile, "ticket", "", "`file` with the ticket for --key, in a closed world")
	addRanges(command, &f.publicRanges)
	flags.BoolVar(&f.config.PortMapping, "map-port", false, "ask the router to forward the port, by UPnP or NAT-PMP")
}

// resolve also returns the port to listen on.
func (f *joinFlags) resolve() (config facade.Config, port uint16, err error) {
	if config = f.config; config.World == "" {
		return config, 0, invalid("world: give its name with --world")
	}
	for i, seed := range config.Seeds {
		config.Seeds[i] = withPort(seed, defaultPort)
		if err := driver.CheckSeed(config.Seeds[i]); err != nil {
			return config, 0, fmt.Errorf("--join: %w", err)
		}
	}
	if config.PublicRanges, err = parseRanges(f.publicRanges); err != nil {
		return config, 0, err
	}
	config.Listen, config.Compatible = withPort(config.Listen, defaultPort), facade.Versions(f.compatible...)
	if port, err = portOf(config.Listen); err == nil {
		err = f.identify(&config)
	}
	return config, port, err
}

func (f *joinFlags) identify(config *facade.Config) (err error) {
	switch {
	case f.ticketFile == "" && config.Authority != "":
		return invalid("--authority: a closed world needs --key and --ticket as well")
	case f.ticketFile != "" && (config.Authority == "" || f.keyFile == ""):
		return invalid("--ticket: give the --authority that issued it and the --key that it is for")
	case f.ticketFile != "":
		if config.Ticket, err = daemon.ReadTicket(f.ticketFile); err == nil {
			config.Key, err = daemon.ReadKey(f.keyFile)
		}
	case f.keyFile != "":
		config.Key, err = facade.LoadOrCreateKey(f.keyFile)
	}
	return err
}

// withPort gives a bare host a port, and leaves URLs and multiaddrs as they are.
func withPort(addr, port string) string {
	if ip, err := netip.ParseAddr(strings.Trim(addr, "[]")); err == nil {
		return net.JoinHostPort(ip.String(), port)
	}
	// A bare number is more likely a port with its colon forgotten than a host.
	if _, err := strconv.Atoi(addr); err == nil || strings.ContainsAny(addr, ":/") {
		return addr
	}
	return net.JoinHostPort(addr, port)
}

func portOf(listen string) (uint16, error) {
	_, text, splitErr := net.SplitHostPort(listen)
	port, parseErr := strconv.ParseUint(text, 10, 16)
	if splitErr != nil || parseErr != nil {
		return 0, invalid("--listen %.80q: write host:port, such as 127.0.0.1:4700, or :4700 for every interface", listen)
	}
	return uint16(port), nil
}

func addRanges(command *cobra.Command, ranges *[]string) {
	command.Flags().StringArrayVar(ranges, "public-range", nil, "a `CIDR` range to take for the internet, as in a test network; may be repeated")
}

func parseRanges(texts []string) (ranges []netip.Prefix, err error) {
	for _, text := range texts {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, invalid("--public-range %.80q: write an address and a prefix length, such as 198.18.0.0/15", text)
		}
		ranges = append(ranges, prefix)
	}
	return ranges, nil
}
