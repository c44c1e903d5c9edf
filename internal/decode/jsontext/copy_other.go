//go:build !amd64

package jsontext

// CopyASCII is described in copy_amd64.go.
func CopyASCII(room, text []byte) int { return copyWords(room, text) }
