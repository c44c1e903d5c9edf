package kafka

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// fetchBytes bounds one broker's answer as it is sent, unless a single batch is larger. Its messages then fit in the processor's cache.
	fetchBytes = 1 << 20
	// maxBatchBytes bounds one batch of messages once it is decompressed.
	maxBatchBytes = 32 << 20
	// waitingBytes is how much may wait for the reader before no more is decompressed.
	waitingBytes = 32 << 20
	// recordBytes is about what the client allocates for a message, however short.
	recordBytes = 200
)

// errBraked makes the client fetch the rest of an answer again later.
var errBraked = errors.New("enough messages are waiting")

// fetched is the size of the messages that all sources have yet to decode.
type fetched struct {
	limit int64
	bytes atomic.Int64
}

// brake bounds the memory of fetched messages. The client bounds a batch, but would expand all the batches of
// an answer at once, and a few megabytes of those can hold many gigabytes.
type brake struct {
	// mu keeps the brokers' answers from each passing the bound by a batch.
	mu      sync.Mutex
	bounded kgo.Decompressor
	all     *fetched
	// waiting is for the reader, and taken is with it.
	waiting, taken atomic.Int64
}

func newBrake(all *fetched) (*brake, error) {
	// Only a client can make a decompressor with a bound. This one connects to nothing.
	maker, err := kgo.NewClient(kgo.MaxDecompressBatchBytes(maxBatchBytes), kgo.DisableClientMetrics())
	if err != nil {
		return nil, err
	}
	defer maker.Close()
	return &brake{all: all, bounded: maker.OptValue(kgo.WithDecompressor).(kgo.Decompressor)}, nil
}

func (b *brake) options() []kgo.Opt {
	return []kgo.Opt{kgo.WithDecompressor(b), kgo.WithHooks(b), kgo.FetchMaxBytes(fetchBytes)}
}

// Decompress implements kgo.Decompressor.
func (b *brake) Decompress(compressed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// Each source may always have one batch, so that none waits for the others.
	if own := b.waiting.Load(); own >= waitingBytes || own > 0 && b.all.bytes.Load() >= b.all.limit {
		return nil, errBraked
	}
	plain, err := b.bounded.Decompress(compressed, codec)
	b.count(int64(len(plain)))
	return plain, err
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (b *brake) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	b.count(int64(batch.NumRecords) * recordBytes)
}

func (b *brake) count(bytes int64) {
	b.waiting.Add(bytes)
	b.all.bytes.Add(bytes)
}

// release says that the reader has taken all that was waiting.
func (b *brake) release() { b.taken.Add(b.waiting.Swap(0)) }

// finish says that the reader is done with what it took.
func (b *brake) finish() { b.all.bytes.Add(-b.taken.Swap(0)) }

// close comes after the client's.
func (b *brake) close() {
	b.release()
	b.finish()
}
