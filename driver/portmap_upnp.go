package driver

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"time"

	"github.com/huin/goupnp/soap"
)

const (
	// Error codes of WANIPConnection.
	upnpPortTaken     = 718
	upnpPermanentOnly = 725

	// upnpTries allows for a refused lease and a few ports that others on the LAN hold.
	upnpTries = 5
	// firstDynamicPort starts the range that no service is assigned.
	firstDynamicPort = 49152
)

// A upnpRouter speaks to the WANIPConnection or WANPPPConnection service of an Internet Gateway Device.
type upnpRouter struct {
	client  *soap.SOAPClient
	service string
	inside  netip.AddrPort
	outside uint16
	lease   time.Duration // Zero asks for a permanent mapping, which outlasts a crash.
}

func (r *upnpRouter) call(ctx context.Context, action string, arguments, results any) error {
	if err := r.client.PerformActionCtx(ctx, r.service, action, arguments, results); err != nil {
		return fmt.Errorf("UPnP %s: %w", action, err)
	}
	return nil
}

func (r *upnpRouter) outsideIP(ctx context.Context) (netip.Addr, error) {
	var answer struct{ NewExternalIPAddress string }
	if err := r.call(ctx, "GetExternalIPAddress", nil, &answer); err != nil {
		return netip.Addr{}, err
	}
	ip, err := netip.ParseAddr(answer.NewExternalIPAddress)
	if err != nil {
		return ip, errors.New("UPnP: the router has no outside address")
	}
	return ip, nil
}

func (r *upnpRouter) forward(ctx context.Context) (_ uint16, _ time.Duration, err error) {
	port := r.outside
	for range upnpTries {
		if err = r.add(ctx, port); err == nil {
			r.outside = port
			return port, mappingLease, nil
		}
		switch upnpCode(err) {
		case upnpPermanentOnly:
			r.lease = 0
		case upnpPortTaken:
			port = uint16(firstDynamicPort + rand.N(1<<16-firstDynamicPort))
		default:
			return 0, 0, err
		}
	}
	return 0, 0, err
}

// add gives its arguments in the order of the standard, on which some routers depend.
func (r *upnpRouter) add(ctx context.Context, port uint16) error {
	return r.call(ctx, "AddPortMapping", &struct {
		NewRemoteHost, NewExternalPort, NewProtocol, NewInternalPort, NewInternalClient string
		NewEnabled, NewPortMappingDescription, NewLeaseDuration                         string
	}{
		NewExternalPort: strconv.Itoa(int(port)), NewProtocol: "UDP",
		NewInternalPort: strconv.Itoa(int(r.inside.Port())), NewInternalClient: r.inside.Addr().String(),
		NewEnabled: "1", NewPortMappingDescription: "Throng", NewLeaseDuration: strconv.Itoa(int(r.lease.Seconds())),
	}, nil)
}

func (r *upnpRouter) release(ctx context.Context) error {
	return r.call(ctx, "DeletePortMapping", &struct{ NewRemoteHost, NewExternalPort, NewProtocol string }{
		NewExternalPort: strconv.Itoa(int(r.outside)), NewProtocol: "UDP",
	}, nil)
}

func upnpCode(err error) int {
	if fault, ok := errors.AsType[*soap.SOAPFaultError](err); ok {
		return fault.Detail.UPnPError.Errorcode
	}
	return 0
}
