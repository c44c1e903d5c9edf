package jsontext

// CopyASCII copies text into room up to the first byte that is a quote, a backslash, a control character or not ASCII,
// and counts the bytes. It may stop early near the end of either, and may write to all of room.
//
//go:noescape
func CopyASCII(room, text []byte) int
