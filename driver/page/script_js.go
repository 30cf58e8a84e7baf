package page

import (
	"errors"
	"net/netip"
	"strings"
	"syscall/js"

	"github.com/throng/throng/internal/ident"
	"github.com/throng/throng/internal/seam"
)

// Addresses and peers cross as text, where an empty one is none, and a list has spaces in it.

func (d *Driver) carryOut(now seam.Time, out seam.Output) {
	switch out := out.(type) {
	case seam.Send:
		d.send(now, out)
	case seam.Gate:
		d.gate.Set(now, out)
	case seam.Fetch:
		d.script.Call("fetch", out.Seed)
	case seam.Tunnel:
		d.script.Call("tunnel", out.Seed)
	case seam.KeepTunnel:
		d.keep(now, out.Carrier, netip.AddrPort{})
	case seam.KeepChannel:
		d.keep(now, seam.Socket, out.To)
	case seam.Connect:
		d.script.Call("connect", out.Peer.String(), textOf(out.To), strings.ToValidUTF8(string(out.Offer), ""), textOf(out.Observers...))
	}
}

// keep passes on only some of the core's rounds of renewals, since each is a message to the page's own thread.
func (d *Driver) keep(now seam.Time, carrier seam.Carrier, to netip.AddrPort) {
	if now.Sub(d.keptAt) >= seam.TunnelLease/4 {
		d.keptAt = now
	}
	if now == d.keptAt {
		d.script.Call("keep", int(carrier), textOf(to))
	}
}

func (d *Driver) write(packet seam.Send) {
	d.count(func(t *seam.Traffic) {
		t.Sent += uint64(overhead + len(packet.Data))
		t.SentByClass[packet.Class] += uint64(overhead + len(packet.Data))
	})
	data := uint8Array.New(len(packet.Data))
	js.CopyBytesToJS(data, packet.Data)
	d.script.Call("send", int(packet.Carrier), textOf(packet.To), data)
}

// listen gives the script a function for each input.
func (d *Driver) listen() {
	for name, read := range map[string]func([]js.Value) seam.Input{
		"received": func(a []js.Value) seam.Input {
			in := seam.Received{Carrier: seam.Carrier(a[0].Int()), From: addrOf(a[1].String()), Data: bytesOf(a[2])}
			d.count(func(t *seam.Traffic) { t.Received += uint64(overhead + len(in.Data)) })
			return in
		},
		"fetched": func(a []js.Value) seam.Input {
			in := seam.Fetched{Seed: a[0].String(), Err: errorOf(a[1]), Body: bytesOf(a[2]), Fresh: a[3].Bool()}
			if key := bytesOf(a[4]); len(key) > 0 {
				in.Peer, _ = ident.PeerFromBytes(key)
			}
			for text := range strings.FieldsSeq(a[5].String()) {
				if addr := addrOf(text); addr.IsValid() {
					in.Addrs = append(in.Addrs, addr)
				}
			}
			return in
		},
		"tunnelled": func(a []js.Value) seam.Input { return seam.Tunnelled{Seed: a[0].String(), Err: errorOf(a[1])} },
		"gathered": func(a []js.Value) seam.Input {
			return seam.Gathered{Peer: peerOf(a[0]), Offer: []byte(a[1].String()), Source: addrOf(a[2].String())}
		},
		"connected": func(a []js.Value) seam.Input {
			return seam.Connected{Peer: peerOf(a[0]), Carrier: seam.Carrier(a[1].Int()), To: addrOf(a[2].String())}
		},
	} {
		d.script.Set(name, js.FuncOf(func(_ js.Value, args []js.Value) any {
			d.handle(read(args))
			return nil
		}))
	}
}

var uint8Array = js.Global().Get("Uint8Array")

func textOf(addrs ...netip.AddrPort) (text string) {
	for _, addr := range addrs {
		if addr.IsValid() {
			text += " " + addr.String()
		}
	}
	return strings.TrimSpace(text)
}

func addrOf(text string) (addr netip.AddrPort) {
	if text != "" {
		addr, _ = netip.ParseAddrPort(text)
	}
	return addr
}

func peerOf(text js.Value) ident.PeerID {
	peer, _ := ident.ParsePeer(text.String()) // The script has it from the core.
	return peer
}

func bytesOf(array js.Value) []byte {
	data := make([]byte, array.Length())
	js.CopyBytesToGo(data, array)
	return data
}

func errorOf(reason js.Value) error {
	if text := reason.String(); text != "" {
		return errors.New(text)
	}
	return nil
}
