package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/throng/throng/facade"
	"github.com/throng/throng/operator"
	"github.com/throng/throng/operator/daemon"
	"github.com/throng/throng/operator/worldfile"
)

const (
	// A token in a flag would show in the list of processes.
	tokenVariable  = "THRONG_ADMIN_TOKEN"
	adminTimeout   = 10 * time.Second
	longestExplain = 1 << 10
	longestStatus  = 1 << 20
)

// adminFlags say where the admin routes of a seed or an operator are.
type adminFlags struct {
	addr, tokenFile string
	// How long an answer may take to begin. 0: adminTimeout.
	timeout time.Duration
	filled  bool
}

func (f *adminFlags) add(command *cobra.Command) {
	command.Flags().StringVar(&f.addr, "admin", "", "`host:port` or URL of a seed's or an operator's admin routes (default: those in the settings)")
	f.addToken(command)
}

func (f *adminFlags) addToken(command *cobra.Command) {
	command.Flags().StringVar(&f.tokenFile, "admin-token-file", "", "`file` with the admin token (default: $"+tokenVariable+", or the one that the peer makes)")
}

func (f *adminFlags) token() (string, error) {
	if f.tokenFile == "" {
		return strings.TrimSpace(os.Getenv(tokenVariable)), nil
	}
	token, err := daemon.ReadWord(f.tokenFile)
	if err != nil {
		return "", fmt.Errorf("reading the admin token: %w", err)
	}
	return token, nil
}

// fillIn takes the address from the settings unless it was given, and finds the token. That goes to no other peer.
func (f *adminFlags) fillIn(command *cobra.Command) error {
	if f.filled {
		return nil
	}
	if f.filled = true; f.addr != "" {
		f.findToken(command)
		return nil
	}
	return withSettings(func(_ *cobra.Command, path string, _ []string) error {
		file, err := worldfile.Read(path)
		if err != nil {
			return err
		}
		host, port, _ := net.SplitHostPort(file.Admin.Listen)
		if port == "" || port == "0" {
			return file.Errorf("admin.listen", "there is no fixed port to call; give one here, or an address with --admin")
		}
		if ip, _ := netip.ParseAddr(host); host == "" || ip.IsUnspecified() {
			host = "127.0.0.1"
		}
		f.addr, f.tokenFile = net.JoinHostPort(host, port), cmp.Or(f.tokenFile, file.Admin.TokenFile)
		f.findToken(command)
		return f.checkIdentity(command, file)
	})(command, nil)
}

// checkIdentity matters because two worlds on one machine start with the same admin port.
func (f *adminFlags) checkIdentity(command *cobra.Command, file *worldfile.File) error {
	status, err := f.status(command)
	if err != nil {
		return err
	}
	if key, unread := daemon.ReadKey(file.Files.Key); status.World != file.World || unread == nil && status.Peer != facade.PeerIDOf(key) {
		return file.Errorf("admin.listen", "another peer answers there, of world %.80q", status.World)
	}
	return nil
}

func (f *adminFlags) base() string {
	base := strings.TrimSuffix(f.addr, "/")
	if worldfile.IsHostPort(base) && !strings.Contains(base, "/") {
		return "http://" + base
	}
	return base
}

func (f *adminFlags) status(command *cobra.Command) (status operator.Status, err error) {
	err = f.call(command, http.MethodGet, "/status", "", func(body io.Reader) error {
		if json.NewDecoder(io.LimitReader(body, longestStatus)).Decode(&status) != nil || status.Peer == (facade.PeerID{}) {
			return fmt.Errorf("what answers at %s is no Throng peer's admin routes", f.addr)
		}
		return nil
	})
	return status, err
}

// send takes no proxy and follows no redirect, so the token goes where it was meant to.
func (f *adminFlags) send(request *http.Request) (*http.Response, error) {
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: adminTimeout}).DialContext, ResponseHeaderTimeout: cmp.Or(f.timeout, adminTimeout), DisableKeepAlives: true,
	}
	return transport.RoundTrip(request)
}

// call hands the body of a good answer to read.
func (f *adminFlags) call(command *cobra.Command, method, route, body string, read func(io.Reader) error) error {
	if err := f.fillIn(command); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(command.Context(), method, f.base()+route, strings.NewReader(body))
	if err != nil || request.URL.Host == "" {
		return invalid("--admin %.80q: write host:port, such as %s", f.addr, worldfile.DefaultAdmin)
	}
	token, err := f.token()
	if err != nil {
		return err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	answer, err := f.send(request)
	if err != nil {
		return fmt.Errorf("nothing answers at %s; is the peer running, with its admin routes there? (%w)", f.addr, err)
	}
	defer func() { _ = answer.Body.Close() }()
	if answer.StatusCode == http.StatusUnauthorized {
		return fmt.Errorf("the admin token for %s is missing or wrong; run this as the peer's user, or give --admin-token-file", f.addr)
	}
	if answer.StatusCode >= http.StatusMultipleChoices {
		why, _ := io.ReadAll(io.LimitReader(answer.Body, longestExplain))
		return fmt.Errorf("%s answers %d: %s", f.addr, answer.StatusCode, strings.TrimSpace(string(why)))
	}
	return read(answer.Body)
}
