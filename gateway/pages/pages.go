// Package pages lets a node take the data channels of web pages, as facade.Config.AcceptPages asks. Import it for that effect:
//
//	import _ "github.com/throng/throng/gateway/pages"
//
// It is a package of its own so that a game which wants no pages links no WebRTC. It imports only driver and driver/channel.
package pages

import (
	"net/netip"

	"github.com/throng/throng/driver"
	"github.com/throng/throng/driver/channel"
)

func init() {
	driver.NewChannels = func(write, deliver func([]byte, netip.AddrPort)) driver.Channels {
		return channel.NewServer(write, deliver)
	}
}
