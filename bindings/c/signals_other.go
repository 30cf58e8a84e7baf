//go:build cgo && !linux

package main

// Elsewhere, runtimes stop their threads without signals.

func lookForHandlers() {}

func aside(run func() error) error { return run() }
