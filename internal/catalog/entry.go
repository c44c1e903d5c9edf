package catalog

import (
	"bytes"
	"encoding/gob"
	"slices"
	"sync"
)

// An entry is stored as a gob stream of its own: the descriptions of its types, and then its value.

func (e Entry) encode() ([]byte, error) {
	told := *e.Change
	told.Keys, told.Loads, told.DropErrors, told.Records = nil, nil, nil, slices.Clone(told.Records)
	for i := range told.Records {
		told.Records[i].Value = nil
	}
	e.Change = &told
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(e)
	return out.Bytes(), err
}

// entryReader keeps a decoder that knows the types, since to learn them costs many times what a value does.
// Each process numbers the types in its own way, so there is one for each description.
type entryReader struct {
	input   bytes.Reader
	decoder *gob.Decoder
}

var entryReaders sync.Map // the descriptions to a *sync.Pool of *entryReader

func decodeEntry(encoded []byte) (*Entry, error) {
	at := lastMessage(encoded)
	found, _ := entryReaders.LoadOrStore(string(encoded[:at]), new(sync.Pool))
	pool := found.(*sync.Pool)
	r, knowsTypes := pool.Get().(*entryReader)
	if !knowsTypes {
		r, at = new(entryReader), 0
		r.decoder = gob.NewDecoder(&r.input)
	}
	r.input.Reset(encoded[at:])
	entry := &Entry{Change: &Change{}}
	if err := r.decoder.Decode(entry); err != nil {
		return nil, err
	}
	r.input.Reset(nil)
	pool.Put(r)
	return entry, nil
}

// lastMessage finds where the last message of a gob stream begins. Each begins with its length: one byte below 128, or else
// the negated count of the big-endian bytes that follow.
func lastMessage(stream []byte) (start int) {
	for at := 0; at < len(stream); {
		start = at
		length, digits := int(stream[at]), 0
		if length >= 0x80 {
			length, digits = 0, min(0x100-length, 4, len(stream)-at-1)
		}
		for _, digit := range stream[at+1 : at+1+digits] {
			length = length<<8 | int(digit)
		}
		at += 1 + digits + length
	}
	return start
}
