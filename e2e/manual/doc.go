// Package manual has only tests, which hold the docs to the code. They import only internal/baseline.
package manual
