package catalog

import (
	"bytes"
	"reflect"
	"testing"
)

func TestEntriesOfAnySizeComeBack(t *testing.T) {
	for _, size := range []int{1, 100, 300, 70_000, 20 << 20, 1} {
		entry := &Entry{Position: Position{Version: int64(size)}, Change: &Change{Contents: Contents{Inline: []Inline{{Rows: bytes.Repeat([]byte{0xfe}, size)}}}}}
		encoded, err := entry.encode()
		if err != nil {
			t.Fatal(err)
		}
		if _, err := decodeEntry(encoded[:len(encoded)-1]); err == nil {
			t.Errorf("an entry of %d bytes was read though it is cut off", size)
		}
		for range 2 {
			if decoded, err := decodeEntry(encoded); err != nil || !reflect.DeepEqual(decoded, entry) {
				t.Errorf("an entry of %d bytes came back changed: %v", size, err)
			}
		}
	}
}
