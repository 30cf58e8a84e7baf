package proto

import "iter"

// ThirdPartyContacts yields the fields of a message that hold third peers' contacts. The same few are sent again and
// again, so a link abridges them.
func (x *Message) ThirdPartyContacts() iter.Seq[*[]byte] {
	return func(yield func(*[]byte) bool) {
		var introductions []*Introduction
		var servers []*Server
		switch body := x.GetBody().(type) {
		case *Message_Report:
			introductions, servers = body.Report.GetAdded(), body.Report.GetServers()
		case *Message_Sample:
			introductions, servers = body.Sample.GetAdded(), body.Sample.GetServers()
		case *Message_Located:
			servers = body.Located.GetServers()
		case *Message_Listing:
			servers = body.Listing.GetServers()
		case *Message_Copy:
			yield(&body.Copy.Contact)
		}
		for _, introduction := range introductions {
			if !yield(&introduction.Contact) {
				return
			}
		}
		for _, server := range servers {
			if !yield(&server.Contact) {
				return
			}
		}
	}
}
