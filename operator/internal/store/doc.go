// Package store is what an operator keeps: tables of records, each in the order of its keys. A [File] holds them in a
// bbolt database, and package postgres in PostgreSQL.
//
// Of Throng it imports only the top folder internal. Its code knows nothing of what a record means, which is up to
// package operator.
//
// # Format 2
//
// In a file, each table is a bucket, and each record ends with the CRC-32C of its bucket's name, its key and its value.
// In PostgreSQL the records are the rows of throng_records, whose column "part" names the table. Integers outside JSON
// are big-endian.
//
//	Table         Key                               Value
//	facts         "operator"                        JSON: the world, its id if it is closed, the peer, the
//	                                                number of the start and the last address
//	facts         "set-up"                          Empty, once Setup has succeeded
//	facts         "clock-steps"                     JSON: how far the wall clock has been set while the operator
//	                                                ran, in nanoseconds. It may be missing
//	facts         "statics"                         JSON: their count, the cell size of their tiles and one of
//	                                                the last versions
//	values        The studio's                      The studio's
//	entities      The entity's id                   JSON
//	tasks         The task's key                    JSON
//	statics       The tile's key, and the short id  JSON as in entities, with a "version"
//	static-ids    The short id                      The tile's key
//	static-kinds  The kind's length in a byte, the  The tile's key
//	              kind, and the short id
//	bans          A peer's id                       The signed ban
//	receipts      A peer's id and its request's     The first 16 bytes of H("request", service, data), and then
//	              key                               the answer
//	receipt-log   A serial number, in 8 bytes       Unix seconds less clock-steps, in 8 bytes, and then a key of
//	                                                receipts
//
// A short id is an entity's id without its creator. proto/static.proto defines a tile's key, proto/admission.proto a
// signed ban, and docs/protocol.md the hash H.
//
// A file also has the bucket "meta", whose records have no checksum. Its "format" is the format in decimal. Its "seal"
// is the count of commits, the sum of all checksums, and the sum of those in the three static tables, in 8 bytes each.
// PostgreSQL has the format in throng_stores.
//
// Format 1 lacks the static tables, and becomes format 2 when it is opened. The format rises only with a migration from
// each earlier one, and each has a fixture in operator/testdata that the tests open. The shape of a studio's own values
// is the studio's to version.
package store
