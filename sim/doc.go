// Package sim runs worlds of real [facade.Node]s in virtual time, for a game's own tests and for
// measurements. The same seed and the same calls give the same run, byte for byte.
//
// A [Network] carries the nodes' real packets over a model of wires, NATs, TCP and the DHT. Nothing
// happens on it except during [Network.Advance], so a test is a loop that calls the game's side of
// each node and then advances by one frame.
//
// [Run] plays a scenario or a trace and judges it. [Measure] defines the figures that it gives. The package may import
// operator, facade and the engine's parts.
//
// # What the virtual network models
//
// It carries packets byte for byte, so handshakes, acknowledgements, hole punching and relaying are the engine's own.
// It models only what lies outside the engine, and counts bytes at the IP level as the real driver does.
//
//   - Packets are UDP on IPv4, with 28 bytes beside the payload. Each is delayed, and perhaps lost, by itself.
//   - Each node has a rate and a queue each way, beyond its own limit on sending. A queue holds 250 ms by default, and
//     drops what comes when it is full. [Network.StartUpload] shares the uplink and its queue with a bulk TCP upload,
//     and [Network.TakeQueueDelay] tells how long packets have waited there.
//   - TCP delivers in order, with CUBIC's window. Losses are repeated, and hold up what is behind them. Peer lists,
//     tunnels and uploads use it.
//   - A peer list is fetched by HTTP, in two round trips, or more if it is over 14 kB.
//   - The DHT is Kademlia among the nodes that serve, over each node's own buckets, dead entries included. Requests are
//     packets, and are repeated if lost. Two nodes that have had no contact for 40 s first pay a round trip and 3.8 kB
//     for QUIC's handshake.
//   - Each clock has its own offset and drift. In a freeze it runs on or stands still, by the seed.
//
// It leaves out processor time, IPv6, TLS on TCP, and the real driver's limits on floods of QUIC. Its seeds are
// host:port only, and no peer list is remembered across a restart.
//
// Run takes two short cuts, which a test shows to change nothing in the result. A Network of your own takes neither.
//
//   - Time advances by the least delay. No packet arrives within that, so the nodes run side by side. With no delay, a
//     run has one thread.
//   - Links have stand-in ciphers, with the true sizes, that open under just the keys that true ones would. Signatures
//     are real.
//
// # NATs, relays and tunnels
//
// [NAT] lists the kinds of router. In a Run, RunConfig.NAT gives all players one kind, or with "home" a mix: 10%
// public, 65% port-restricted, 20% symmetric and 5% proxy only. The shares are exact, and the run's seed shuffles their
// order. The world's seed is always public, and has 1 Mbit/s up like any peer unless it is given more. In a run with
// NATs, it is the only seed that players are given. On a Network, [Network.SetLink] moves a node behind another router,
// and [Network.Rebind] changes a router's outside address.
//
// A relay is a node that passes packets on, so it needs no model. A tunnel is a WebSocket on the modelled TCP, and
// opens in two round trips. A packet in it costs 2 bytes more, each write 2 to 8 bytes, and each segment the 52 bytes
// of TCP/IP. Each end pauses for 25 ms after a write, to gather packets. It queues up to 256 of them for up to a
// second, and drops the oldest.
//
// Each router has one node behind it, so there are no neighbours on a LAN, and no port mapping or double NAT. A TCP
// connection goes silent when either end's address changes.
//
// # Trace files
//
// A trace is a table of recorded movement with the columns t (or time), id, x, y and optionally z, in seconds and
// metres. Time counts from the earliest sample. Each id gets a peer, which joins beforehand and stays to the end. Its
// entity lives from its first sample to its last, on straight lines between them, with a radius of 0 and a tolerance of
// 0.1.
//
//	t,id,x,y
//	0,ann,0,0
//	0,bob,30,5
//	12.5,ann,18.2,4
//	12.5,bob,11,5
//
// A file may be as spreadsheets and people write it:
//
//   - The header has its names in any order and case, and other columns are ignored. It may follow titles, or be a
//     comment itself, within the first 1,000 lines. It may give units, as in "x (m)" or "t_s". Beside seconds and
//     metres, those are ms, us, ns, min, mm, cm, km, ft and px, or any unit in brackets.
//   - Fields are parted by commas, semicolons, tabs, bars or spaces. They may be quoted as in CSV, but may hold no line
//     break.
//   - Numbers have decimal points or decimal commas, one kind in a file, and no thousands separators.
//   - Times are numbers, or dates such as 2026-01-02T03:04:05.25Z or 2026-01-02 03:04:05, one kind in a file. A date
//     with no zone is taken as UTC.
//   - Rows come in any order, and ids may be words. Empty lines, repeated headers and lines that start with #, // or %
//     are skipped. A row whose position is empty, NA, N/A, NaN, null or none is no sample.
//   - The text is UTF-8, or UTF-16 with a byte order mark, with any line ending.
//   - The limits are 256 MiB, 5,000,000 rows, 64 KiB a line, 20,000 ids, 24 hours, and coordinates within ±10⁹.
//
// [TraceFormat] says how to read other names and units. Its fields are the flags --columns, --time-scale, --space-scale
// and --max-gap of "throng sim trace". An id with no sample for longer than MaxGap has left, and comes back as another
// peer. By default it glides across any gap.
//
// A file that could be read in more than one way is refused, with the line and the cause:
//
//   - It has other names, such as timestamp,player_id,pos_x,pos_y. Give Columns, whose value the error suggests. With
//     no header, number them: "t=1,id=2,x=3,y=4".
//   - It has frames, ticks or another unit than seconds and metres, or times such as 1700000000123, which are too large
//     for seconds. Give the scale.
//   - A column that is not read varies, and is named like a third axis, such as pos_z or altitude. Add "z=pos_z" to
//     Columns, or "z=" to play the trace flat.
//   - Only some rows have a z. Fill it in, or give "z=".
//   - It has degrees, or axes in different units. Convert them to metres.
//   - It has a second header that differs, an id in two places at one time, or ids such as 7 and 07. Correct the file.
//   - It has a number such as 1,234, and no other shows what the comma means. Write 1,2340 or 1234.
package sim
