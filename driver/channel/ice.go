package channel

import (
	"net/netip"
	"strings"

	"github.com/pion/stun/v3"
)

// The page gives the node a name and a password for ICE: both are this, followed by the page's own password.
const namePrefix = "libp2p+webrtc+v2/"

// answerCheck needs no state. Its answer is smaller than the check, and nil if that is no good.
func answerCheck(packet []byte, from netip.AddrPort) (answer []byte, isCheck bool) {
	if !stun.IsMessage(packet) {
		return nil, false
	}
	var name stun.Username
	check := new(stun.Message)
	if stun.Decode(packet, check) != nil || check.Type != stun.BindingRequest || name.GetFrom(check) != nil {
		return nil, false
	}
	own, _, _ := strings.Cut(name.String(), ":")
	integrity := stun.NewShortTermIntegrity(own)
	if !strings.HasPrefix(own, namePrefix) || integrity.Check(check) != nil {
		return nil, true
	}
	message, err := stun.Build(stun.BindingSuccess, stun.NewTransactionIDSetter(check.TransactionID),
		&stun.XORMappedAddress{IP: from.Addr().AsSlice(), Port: int(from.Port())}, integrity, stun.Fingerprint)
	if err != nil {
		return nil, true
	}
	return message.Raw, true
}
