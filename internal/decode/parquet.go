package decode

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/freshetdb/freshet/internal/decode/parquetjson"
	"github.com/freshetdb/freshet/internal/schema"
)

// decodeParquet spells each row as a line of JSON and decodes those, so one set of rules fits values to
// columns, a reject's line is its row's number, and its raw form can be read and sent again.
func (d *Decoder) decodeParquet(ctx context.Context, in io.Reader, emit func(Block) error) error {
	spooled, err := spoolOf(in, d.options.TempDir)
	if err != nil {
		return err
	}
	defer spooled.Close()
	file, err := parquetjson.Open(spooled, spooled.size)
	if err != nil {
		return err
	}
	defer file.Close()
	if limit := d.options.MaxBytes; limit > 0 && file.UncompressedBytes() > limit {
		return tooLarge(limit)
	}
	for _, column := range d.declared {
		file.Expect(column)
	}
	return d.decodeText(ctx, file, "", emit)
}

func inferParquet(ctx context.Context, body io.Reader, options *Options) ([]schema.Column, io.ReadCloser, error) {
	raw, err := openInput(ctx, body, &Options{MaxBytes: options.MaxBytes})
	if err != nil {
		return nil, nil, err
	}
	replay, err := spoolOf(raw, options.TempDir)
	if err != nil {
		return nil, nil, err
	}
	declared, err := parquetColumns(ctx, replay, options)
	if err != nil {
		return nil, nil, errors.Join(err, replay.Close())
	}
	return declared, replay, nil
}

func parquetColumns(ctx context.Context, spooled *spool, options *Options) ([]schema.Column, error) {
	if options.Compression != "" {
		in, err := openInput(ctx, io.NewSectionReader(spooled, 0, spooled.size), options)
		if err != nil {
			return nil, err
		}
		defer in.Close()
		if spooled, err = spoolOf(in, options.TempDir); err != nil {
			return nil, err
		}
		defer spooled.Close()
	}
	file, err := parquetjson.Open(spooled, spooled.size)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	declared := usable(file.Columns())
	if len(declared) == 0 {
		return nil, new(sampler).nothingFound()
	}
	return declared, nil
}

// spool is a temporary copy of an input. Closing it deletes it.
type spool struct {
	*os.File
	size int64
}

func spoolOf(source io.Reader, dir string) (*spool, error) {
	file, err := os.CreateTemp(dir, "input-*.parquet")
	if err != nil {
		return nil, err
	}
	s := &spool{File: file}
	if s.size, err = io.Copy(file, source); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *spool) Close() error { return errors.Join(s.File.Close(), os.Remove(s.Name())) }
