package decode

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/schema"
)

// repeater gives its text over and over.
type repeater struct {
	text  string
	count int
}

func (r *repeater) Read(buffer []byte) (int, error) {
	n := copy(buffer, r.text[r.count%len(r.text):])
	r.count += n
	return n, nil
}

func TestLongRecords(t *testing.T) {
	for format, parts := range map[string][2]string{
		"json": {"{\"a\":1}\n{\"a\":2,\"b\":\"", "\"}\n{\"a\":3}\n{\"a\":0.5}\n"},
		"csv":  {"1,x\n2,\"", "\"\n3,y\n0.5,z\n"},
	} {
		d := decoderOf(t, declare(t, "a INT; b TEXT"), Options{Format: format})
		filler := &repeater{text: strings.Repeat("x", 4096)}
		with := func(length int64, end string) outcome {
			return collect(t, d, io.MultiReader(strings.NewReader(parts[0]), io.LimitReader(filler, length), strings.NewReader(end)))
		}
		if got := with(MaxRecordBytes-100, parts[1]); got.rows.Len() != 3 {
			t.Errorf("%s within the limit: %s", format, got.complaints())
		}
		for _, length := range []int64{MaxRecordBytes, MaxRecordBytes + 3*headBytes} {
			got := with(length, parts[1])
			if got.rows.Len() != 2 || len(got.rejects) != 2 || got.rejects[0].Line != 2 || got.rejects[1].Line != 4 ||
				len(got.rejects[0].Raw) != KeptPrefixBytes || got.rejects[0].Cause != flawTooLong.cause {
				t.Errorf("%s of %d bytes: %s %s", format, length, got, got.complaints())
			}
		}
		filler.count = 0
		if err := with(1<<40, "").err; !fault.Is(err, fault.TooLarge) || filler.count > 2*MaxLineBytes {
			t.Errorf("endless %s: %v after %d bytes", format, err, filler.count)
		}
	}
}

func TestAnOpenQuoteSparesRowsPastTheRecordLimit(t *testing.T) {
	row := "2," + strings.Repeat("y", 1021) + "\n"
	rows := MaxRecordBytes/len(row) + 2000
	got := collect(t, decoderOf(t, declare(t, "a INT; b TEXT"), Options{Format: "csv"}), strings.NewReader("a,b\n1,\"x\n"+strings.Repeat(row, rows)))
	if got.rows.Len() != rows || len(got.rejects) != 1 || string(got.rejects[0].Raw) != `1,"x` {
		t.Errorf("%d rows of %d: %s", got.rows.Len(), rows, got.complaints())
	}
}

func TestBlocksStaySmallWhenRecordsAre(t *testing.T) {
	var declared []schema.Column
	for i := range schema.MaxColumns {
		declared = append(declared, schema.Column{Name: positionalName(i), Type: schema.Of(schema.BigInt)})
	}
	rows, lastLine := 0, int64(0)
	input := strings.Repeat("{}\n", 4000) + strings.Repeat("x\n", 10_000)
	must(t, decoderOf(t, declared, Options{}).Decode(t.Context(), strings.NewReader(input), func(block Block) error {
		if block.Rows.Size() > 16<<20 || len(block.Rejects) > mostBlockRejects {
			t.Errorf("a block has %d bytes and %d rejects", block.Rows.Size(), len(block.Rejects))
		}
		for _, reject := range block.Rejects {
			lastLine = reject.Line
		}
		rows += block.Rows.Len()
		return nil
	}))
	if rows != 4000 || lastLine != 14_000 {
		t.Errorf("%d rows, and the last reject on line %d", rows, lastLine)
	}
}

func TestEverNewNamesAreKept(t *testing.T) {
	var input bytes.Buffer
	for i := range 2 * mostSpareKeys {
		fmt.Fprintf(&input, "{\"k%d\":1,\"a\":2}\n", i)
	}
	got := collect(t, decoderOf(t, declare(t, "a INT"), Options{}), &input)
	if last := 2*mostSpareKeys - 1; got.rows.Len() != last+1 || show(got.rows.Columns[1], last) != fmt.Sprintf(`{"k%d":1}`, last) {
		t.Errorf("%d rows: %s", got.rows.Len(), got.complaints())
	}
}

func TestAHugeZstdWindowIsRefused(t *testing.T) {
	const frameAskingFor1GiB = "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"
	d := decoderOf(t, declare(t, "a INT"), Options{Compression: "zstd"})
	if err := collect(t, d, strings.NewReader(frameAskingFor1GiB)).err; !fault.Is(err, fault.TooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestLineEndsAreFoundAfterALongFirstRecord(t *testing.T) {
	input := `{"a":"` + strings.Repeat("x", usualPieceBytes) + "\"}\r{}\r{}\roops\r{}"
	if got := collect(t, decoderOf(t, declare(t, "a TEXT"), Options{}), strings.NewReader(input)); len(got.rejects) != 1 || got.rejects[0].Line != 4 {
		t.Errorf("%+v", got.rejects)
	}
}
