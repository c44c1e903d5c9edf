package jsontext

import (
	"bytes"
	"testing"
)

func TestCopyingStopsAtEveryByteThatNeedsCare(t *testing.T) {
	for name, copyASCII := range map[string]func(room, text []byte) int{"this processor": CopyASCII, "any": copyWords} {
		for char := range 256 {
			for at := range 70 {
				text, room := bytes.Repeat([]byte{'a'}, 128), make([]byte, 128)
				text[at], text[80] = byte(char), '"'
				want := 80
				if char < ' ' || char > 0x7f || char == '"' || char == '\\' {
					want = at
				}
				if n := copyASCII(room, text); n != want || !bytes.Equal(room[:n], text[:n]) {
					t.Fatalf("%s: with %#x at %d it copied %q", name, char, at, room[:n])
				}
			}
		}
	}
}

func TestCopyingStaysWithinItsSlices(t *testing.T) {
	for name, copyASCII := range map[string]func(room, text []byte) int{"this processor": CopyASCII, "any": copyWords} {
		for roomBytes := range 100 {
			for textBytes := range 100 {
				text, room, most := bytes.Repeat([]byte{'a'}, 200), make([]byte, 200), min(roomBytes, textBytes)
				if n := copyASCII(room[:roomBytes], text[:textBytes]); n > most || n <= most-32 || bytes.ContainsRune(room[most:], 'a') {
					t.Fatalf("%s: it copied %d of %d bytes into room for %d: %q", name, n, textBytes, roomBytes, room)
				}
			}
		}
	}
}
