// Package web lets browsers play in a world. Each WebSocket gets a node of its own, which throng.js drives from the
// page. docs/web-protocol.md has the protocol.
//
// It imports facade and the top folder internal, and no engine part.
//
// # Many pages from one address
//
// An IP address gets another place while it holds fewer than are free. Of 64 places, a school behind one router can
// have 32, a second school 16, and a player at home still gets in. Config.MaxPerAddress sets a fixed limit instead: a
// low one for a public bridge, or as high as Config.MaxClients if all your players share an address.
//
// Have a reverse proxy set X-Forwarded-For, and name it in Config.Proxies unless it is on this machine. Otherwise all
// the pages count as the proxy's own.
//
// # Limits
//
// A call fails with "too-large" beyond 16 KiB for a property, 2,048 bytes for a line of chat, and 64 KiB for an event
// or a message, or 850 bytes if that is unreliable. A request fails with "unreachable" after 30 s, also where there is
// no operator.
//
// The bridge closes a WebSocket with these codes:
//
//	1003  A message is binary, and not JSON text
//	1009  A message is over 128 KiB
//	1008  The client sends over 120 messages or 128 KiB a second. It may save up 5 s of each
//	1008  The client does not read: a write takes 10 s, or a ping 15 s. No other client waits for it
//	1013  The bridge is full. After Config.MaxClients have joined at once, it takes 10 a second
//	1013  The address has its share of the places. After that many have joined at once, it gets 5 a second
//
// throng.js keeps within the rates. Its calls wait their turn, later moves and sets replace waiting ones, and beyond
// 4,096 they fail with "busy".
//
// # What the command adds
//
// A [Bridge] serves only its WebSocket and throng.js. "throng gateway web" puts it in a server of at most 4,096 HTTP
// connections, which are shared among addresses as the places are. Its pages' nodes serve no cells.
//
// With --serve, it also gives out a folder's pages, scripts, styles, WebAssembly, JSON, XML, text, pictures, fonts,
// sound, video, models and shaders. It knows them by the ends of their names, which cmd/throng/pages_files.go lists and
// --serve-kind adds to. Anything else is answered with 404, and the log says why. These get 404 too:
//
//   - a folder with no index.html, and any name that starts with a dot;
//   - a link that leads out of the folder, or to a file that is not served itself;
//   - a store, backup, private key, ticket, token, ban list, peer list or throng.toml, whatever it is called.
//
// It tells the last of these by their first 16 KiB. It cannot tell a packed copy, or a secret of your own in a script,
// so give the pages a folder to themselves.
package web
