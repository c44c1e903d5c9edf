package client

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
)

// TakeFile receives one file of several. The content is valid during the call.
type TakeFile = func(name string, size int64, content io.Reader) error

// ParquetOptions adjust [Client.ExportParquet].
type ParquetOptions struct {
	// AllColumns adds a stream's or table's _id, _commit, _time and _extra.
	AllColumns bool
	// HugeAsText writes a HUGEINT as text, and not as a DECIMAL(38,0).
	HugeAsText bool
}

// ExportParquet passes on the live rows of a stream, table or view as Parquet files, and last a file _SUCCESS.
func (c *Client) ExportParquet(ctx context.Context, name string, options ParquetOptions, take TakeFile) error {
	parameters := url.Values{"all_columns": {strconv.FormatBool(options.AllColumns)}}
	if options.HugeAsText {
		parameters.Set("hugeint", "text")
	}
	request, err := c.newRequest(ctx, http.MethodGet, "/v1/export"+segment(name), parameters, nil)
	if err != nil {
		return err
	}
	return c.receiveFiles(request, "_SUCCESS", take)
}

// Held is what the caller of [Client.Backup] has from earlier calls. The zero value asks for everything.
type Held struct {
	// Database, Commit and CommitTime come from the last manifest. Another database is refused, and so is one that lacks that commit.
	Database   string `json:"database"`
	Commit     int64  `json:"commit"`
	CommitTime int64  `json:"commit_time"`
	// Files has the XXH3 checksum of each, in hex, by name.
	Files map[string]string `json:"files"`
}

// Backup passes on the files of a backup that are not held, and last its manifest. The command freshet backup keeps
// a directory with it.
func (c *Client) Backup(ctx context.Context, held Held, take TakeFile) error {
	body, err := encodeJSON(held)
	if err != nil {
		return err
	}
	request, err := c.newRequest(ctx, http.MethodPost, "/v1/backup", nil, bytes.NewReader(body))
	if err != nil {
		return err
	}
	return c.receiveFiles(request, "freshet-backup.json", take)
}

// receiveFiles reads an archive, which is whole only if it ends with a certain file.
func (c *Client) receiveFiles(request *http.Request, last string, take TakeFile) error {
	ctx := request.Context()
	return c.send(request, func(response *http.Response) error {
		for archive := tar.NewReader(response.Body); ; {
			header, err := archive.Next()
			if errors.Is(err, tar.ErrHeader) {
				return c.foreign(response, nil)
			} else if err != nil {
				return c.unanswered(ctx, err)
			}
			if header.Name == "error.json" {
				var r reply
				if err := json.NewDecoder(archive).Decode(&r); err != nil || r.Error == nil {
					return c.foreign(response, nil)
				}
				return r.Error
			}
			if err := take(header.Name, header.Size, c.explaining(ctx, archive)); err != nil || header.Name == last {
				return err
			}
		}
	})
}

// DamagedFiles has the server read every file that only a backup could replace. It returns, by the name of each that
// is damaged or missing, the checksum that it should have.
func (c *Client) DamagedFiles(ctx context.Context) (map[string]string, error) {
	request, err := c.newRequest(ctx, http.MethodGet, "/v1/repair", nil, nil)
	if err != nil {
		return nil, err
	}
	var answer struct {
		Damaged map[string]string `json:"damaged"`
	}
	err = c.send(request, func(response *http.Response) error {
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
			return c.unanswered(ctx, err)
		}
		return nil
	})
	return answer.Damaged, err
}

// Repair puts back one of the [Client.DamagedFiles]. The server refuses any content but what the file had.
func (c *Client) Repair(ctx context.Context, name string, size int64, content io.Reader) error {
	const blockBytes = 512
	var header bytes.Buffer
	if err := tar.NewWriter(&header).WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o640}); err != nil {
		return newError(CodeInvalid, "the file cannot be sent: %w", err)
	}
	// An archive pads its last file to a block, and ends with two empty ones.
	end := make([]byte, (blockBytes-size%blockBytes)%blockBytes+2*blockBytes)
	request, err := c.newRequest(ctx, http.MethodPost, "/v1/repair", nil, io.MultiReader(&header, io.LimitReader(content, size), bytes.NewReader(end)))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-tar")
	return c.send(request, func(*http.Response) error { return nil })
}
