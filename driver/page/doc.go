// Package page runs a core in a browser's worker. It is an engine part, not public API, and is built only for js/wasm. It
// imports only from internal.
//
// The script gateway/web/throng/worker.js does all the I/O, and this package only passes it the core's outputs.
package page
