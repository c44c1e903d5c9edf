package segment

import (
	"bytes"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/freshetdb/freshet/internal/batch"
	"github.com/freshetdb/freshet/internal/schema"
)

// pageBytes of text are encoded as they come, while they are in the processor's cache.
const pageBytes = 32 << 10

// chunk is one column of one row group: perhaps a dictionary page and one page of indexes, then pages of values.
// Indexes are not split, because DuckDB stops using a dictionary for the rows around the end of a page.
type chunk struct {
	path     []string
	effort   Effort
	extremes *extremes

	// waiting holds the rows that are not encoded yet.
	waiting *batch.Column
	// dictionary has the rows before them, of which these are NULL, until there is a page.
	dictionary dictionary
	numbered   int
	nulls      []uint32
	// least and greatest are of the text in pages.
	least, greatest []byte

	// pages are those not yet in the file, where the chunk is at start.
	pages []byte
	start int64
	meta  format.ColumnMetaData
}

// encoder is the memory that encoding a page needs.
type encoder struct {
	page, scratch, packed []byte
	repeats, defined      []uint8
	dense                 batch.Column
	dictionary            dictionary
}

var compactor = sync.OnceValues(func() (*zstd.Encoder, error) { return zstd.NewWriter(nil, zstd.WithLowerEncoderMem(true)) })

// open takes a new chunk, or a closed one of the same layout.
func (c *chunk) open(column schema.Column, effort Effort, extremes *extremes) {
	if c.waiting == nil || c.waiting.Layout == batch.Lists {
		c.waiting = batch.NewColumn(column.Type)
	}
	c.waiting.Type, c.path, c.effort, c.extremes = column.Type, leafPath(column), effort, extremes
}

// held is about how much memory its rows take.
func (c *chunk) held() int {
	bytes := c.waiting.Size() + len(c.pages)
	if c.numbered > 0 {
		bytes += c.dictionary.entries.Size() + 16*len(c.dictionary.slots) + 4*c.numbered
	}
	return bytes
}

// add takes rows [from, to). Zstandard gains from large pages, and numbers cost little, so only quick text is encoded early.
func (c *chunk) add(e *encoder, column *batch.Column, from, to int) error {
	early := c.effort == Quick && column.Layout == batch.Strings
	if early && c.waiting.Len() == 0 && to-from == column.Len() && column.Size() >= pageBytes {
		return c.addText(e, column, false)
	}
	c.waiting.Ints, c.waiting.Floats = doubled(c.waiting.Ints, min(len(column.Ints), to-from)), doubled(c.waiting.Floats, min(len(column.Floats), to-from))
	if c.waiting.AppendRange(column, from, to); !early || c.waiting.Size() < pageBytes {
		return nil
	}
	defer c.waiting.Truncate(0)
	return c.addText(e, c.waiting, false)
}

func (c *chunk) addText(e *encoder, column *batch.Column, last bool) error {
	if len(c.meta.Encoding) == 0 {
		if c.numbered == 0 {
			c.dictionary.reset(column)
		}
		if c.dictionary.addStrings(e.withoutNulls(column), last) {
			for _, row := range column.Nulls {
				c.nulls = append(c.nulls, uint32(c.numbered)+row)
			}
			c.numbered += column.Len()
			return nil
		}
		if err := c.endDictionary(e); err != nil {
			return err
		}
	}
	levels, values, err := e.shred(column)
	if err != nil {
		return err
	}
	c.noteText(values)
	if c.meta.TotalCompressedSize > 0 && c.meta.Codec == format.Uncompressed { // so the text is copied only once
		size := len(e.page) + 4*values.Len() + values.Start(values.Len())
		err := c.addHeader(c.dataHeader(format.Plain, levels, values.Len()), size, size)
		c.pages = appendTexts(append(c.pages, e.page...), values, 0, values.Len())
		return err
	}
	e.page = appendPlain(e.page, values, 0, values.Len())
	return c.addData(e, values, format.Plain, levels, values.Len())
}

func (c *chunk) noteText(values *batch.Column) {
	if values.Len() == 0 || values.Type.Kind != schema.Text {
		return
	}
	low, high := findExtremes(values)
	first := c.meta.NumValues == c.meta.Statistics.NullCount
	if first || bytes.Compare(values.String(low), c.least) < 0 {
		c.least = append(c.least[:0], values.String(low)...)
	}
	if first || bytes.Compare(values.String(high), c.greatest) > 0 {
		c.greatest = append(c.greatest[:0], values.String(high)...)
	}
}

// endDictionary makes the pages of the rows that the dictionary has.
func (c *chunk) endDictionary(e *encoder) error {
	rows := c.numbered
	if rows == 0 {
		return nil
	}
	e.page = e.page[:0]
	err := e.appendDefined(rows, c.nulls)
	if c.numbered, c.nulls = 0, c.nulls[:0]; err != nil {
		return err
	}
	if c.noteText(c.dictionary.entries); len(c.dictionary.indexes) == 0 {
		return c.addData(e, c.dictionary.entries, format.Plain, rows, 0)
	}
	return c.addIndexed(e, &c.dictionary, rows)
}

// finish encodes all that is left.
func (c *chunk) finish(e *encoder) error {
	defer c.waiting.Truncate(0)
	if c.effort != Quick || c.waiting.Layout != batch.Strings {
		return c.addWhole(e, c.waiting)
	}
	if c.waiting.Len() > 0 {
		if err := c.addText(e, c.waiting, true); err != nil {
			return err
		}
	}
	err := c.endDictionary(e)
	if stats := &c.meta.Statistics; c.waiting.Type.Kind == schema.Text && stats.NullCount < c.meta.NumValues {
		stats.MinValue, stats.MaxValue = c.extremes.addText(c.least, c.greatest)
	}
	return err
}

// addWhole encodes all of a chunk's rows at once.
func (c *chunk) addWhole(e *encoder, column *batch.Column) error {
	levels, values, err := e.shred(column)
	if err != nil {
		return err
	}
	encoding, distinct, physical := format.Plain, values, physicalType(values.Type)
	switch {
	case values.Len() == 0:
	case physical != format.Boolean && e.dictionary.build(values, c.effort):
		encoding, distinct = format.RLEDictionary, e.dictionary.entries
	case physical == format.Int64:
		encoding, e.page = format.DeltaBinaryPacked, appendDeltas[int64](e.page, values.Ints)
	case physical == format.Int32:
		encoding, e.page = format.DeltaBinaryPacked, appendDeltas[int32](e.page, values.Ints)
	default:
		e.page = appendPlain(e.page, values, 0, values.Len())
	}
	if column.Child == nil {
		c.meta.Statistics.MinValue, c.meta.Statistics.MaxValue = c.extremes.add(distinct)
	}
	if encoding == format.RLEDictionary {
		return c.addIndexed(e, &e.dictionary, levels)
	}
	return c.addData(e, values, encoding, levels, values.Len())
}

// addIndexed adds a dictionary, and the page of its indexes, whose levels the encoder has.
func (c *chunk) addIndexed(e *encoder, d *dictionary, levels int) error {
	header := format.DictionaryPageHeader{NumValues: int32(d.entries.Len()), Encoding: format.Plain}
	e.scratch = appendPlain(e.scratch[:0], d.entries, 0, d.entries.Len())
	if err := c.addPage(e, d.entries, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, e.scratch); err != nil {
		return err
	}
	c.meta.DataPageOffset, c.meta.Encoding = c.meta.TotalCompressedSize, append(c.meta.Encoding, format.Plain)
	e.page = appendIndexes(e.page, d.indexes, d.entries.Len())
	return c.addData(e, d.entries, format.RLEDictionary, levels, len(d.indexes))
}

// addData adds the encoder's page, which has so many levels and so many values that are not NULL.
func (c *chunk) addData(e *encoder, values *batch.Column, encoding format.Encoding, levels, present int) error {
	return c.addPage(e, values, c.dataHeader(encoding, levels, present), e.page)
}

// dataHeader also counts the page's values.
func (c *chunk) dataHeader(encoding format.Encoding, levels, present int) format.PageHeader {
	for _, used := range []format.Encoding{format.RLE, encoding} {
		if !slices.Contains(c.meta.Encoding, used) {
			c.meta.Encoding = append(c.meta.Encoding, used)
		}
	}
	c.meta.NumValues += int64(levels)
	c.meta.Statistics.NullCount += int64(levels - present)
	header := format.DataPageHeader{
		NumValues: int32(levels), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: int64(levels - present)},
	}
	return format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}
}

// codec spares the write path from compressing numbers, which their encodings leave little to take from,
// and text such as tokens and digests, where a sample shows that Snappy finds nothing.
func (e *encoder) codec(values *batch.Column, effort Effort, firstPage []byte) format.CompressionCodec {
	switch {
	case effort == Compact:
		return format.Zstd
	case values.Layout != batch.Strings:
		return format.Uncompressed
	case len(firstPage) < pageBytes:
		return format.Snappy
	}
	sample := firstPage[len(firstPage)-pageBytes:]
	if e.packed = s2.EncodeSnappy(e.packed[:cap(e.packed)], sample); len(e.packed) > len(sample)-len(sample)/16 {
		return format.Uncompressed
	}
	return format.Snappy
}

func (c *chunk) addPage(e *encoder, values *batch.Column, header format.PageHeader, body []byte) error {
	if c.meta.TotalCompressedSize == 0 {
		c.meta.Type, c.meta.Codec = physicalType(values.Type), e.codec(values, c.effort, body)
	}
	stored := body
	switch c.meta.Codec {
	case format.Snappy:
		e.packed = s2.EncodeSnappy(e.packed[:cap(e.packed)], body)
		stored = e.packed
	case format.Zstd:
		zstandard, err := compactor()
		if err != nil {
			return err
		}
		e.packed = zstandard.EncodeAll(body, e.packed[:0])
		stored = e.packed
	}
	err := c.addHeader(header, len(body), len(stored))
	c.pages = append(c.pages, stored...)
	return err
}

// addHeader begins a page, of some size before and after it is compressed.
func (c *chunk) addHeader(header format.PageHeader, size, stored int) error {
	header.UncompressedPageSize, header.CompressedPageSize = int32(size), int32(stored)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	c.pages = append(c.pages, encoded...)
	c.meta.TotalUncompressedSize += int64(len(encoded) + size)
	c.meta.TotalCompressedSize += int64(len(encoded) + stored)
	return err
}

// close describes the chunk, once it is in the file, and leaves it empty for the next row group.
func (c *chunk) close() format.ColumnMetaData {
	meta := c.meta
	if meta.DataPageOffset > 0 {
		meta.DictionaryPageOffset = c.start
	}
	meta.PathInSchema, meta.DataPageOffset = c.path, meta.DataPageOffset+c.start
	c.meta, c.start = format.ColumnMetaData{}, 0
	return meta
}
