package kafka

import (
	"errors"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestBrakeBoundsWhatWaits(t *testing.T) {
	b, err := newBrake(&fetched{limit: 10 * waitingBytes})
	if err != nil {
		t.Fatal(err)
	}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	half := encoder.EncodeAll(make([]byte, waitingBytes/2), nil)
	want := func(batch []byte, want error) {
		t.Helper()
		if _, err := b.Decompress(batch, kgo.CodecZstd); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	want(encoder.EncodeAll(make([]byte, maxBatchBytes+1), nil), kgo.ErrMaxDecompress)
	want(half, nil)
	want(half, nil)
	want(half, errBraked)
	b.release()
	want(half, nil)
	b.OnFetchBatchRead(kgo.BrokerMetadata{}, "t", 0, kgo.FetchBatchMetrics{NumRecords: waitingBytes / recordBytes})
	want(half, errBraked)
}

func TestBrakesShareTheirMemoryAndEachLetsOneBatchThrough(t *testing.T) {
	all := &fetched{limit: 3 << 20}
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	batch := encoder.EncodeAll(make([]byte, 1<<20), nil)
	fill := func(want int) *brake {
		t.Helper()
		b, err := newBrake(all)
		passed := -1
		for ; err == nil; passed++ {
			_, err = b.Decompress(batch, kgo.CodecZstd)
		}
		if !errors.Is(err, errBraked) || passed != want {
			t.Fatalf("%d batches passed before %v, want %d", passed, err, want)
		}
		return b
	}
	first := fill(3)
	first.release()
	fill(1).close()
	first.finish()
	fill(3)
}
