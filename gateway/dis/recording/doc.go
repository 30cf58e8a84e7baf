// Package recording writes a DIS stream to a file, and reads those of Open-DIS and of KDIS.
//
// Of Throng it imports only package pdu.
//
// # Formats
//
// [Read] tells these apart by itself, and [Write] writes the first. In the text ones, a comment starts with #.
//
//   - Open-DIS has a line for each datagram: the time in nanoseconds as a big-endian int64, a comma, and the bytes.
//     Both are in base 64.
//   - Open-DIS BASE64 has the same with no comma, as one run of base 64.
//   - Open-DIS PLAINTEXT has the same bytes as decimals, with commas.
//   - Open-DIS BINARY has bare PDUs. The file has no times, so each sender's PDUs are spaced by their timestamps. A PDU
//     with no length ends at the next header.
//   - KDIS has two lines for each datagram: the time in whole seconds, and the bytes in hexadecimal. Within a second,
//     datagrams are spaced by their timestamps.
//
// A wrong line or PDU is an error, which is [ErrLastLine] if it is the last. "throng gateway dis replay" reads the
// whole file before it sends anything, and skips such a last one with a warning. It also clears the gateways' marks, so
// what one gateway sent can be played into another. "throng gateway dis record" never overwrites a file.
package recording
