package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
)

// Share names the rows of a stream that one process of a topology reads. The package topology is built on it.
type Share struct {
	Topology, Stream string
	// The hashes of the column Key are cut into Parts ranges, and Part counts them from 0. Without Parts, the share is the whole.
	Key         string
	Part, Parts int
}

// Position is a place in a share, as the server spelled it.
type Position string

// State is what a topology keeps, as JSON by key.
type State map[string]json.RawMessage

type stateEntry struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// Resume returns where a share's last commit left it, or its beginning if it is new.
//
// Like [Client.ReadBatch] and [Client.CommitBatch], it waits out a busy or a lost server for as long as ctx allows.
func (c *Client) Resume(ctx context.Context, share Share) (at Position, state State, err error) {
	parameters := url.Values{"stream": {share.Stream}, "key": {share.Key}, "part": {strconv.Itoa(share.Part)}}
	if share.Parts != 0 {
		parameters.Set("parts", strconv.Itoa(share.Parts))
	}
	err = c.insist(ctx, func() (*http.Request, error) {
		return c.newRequest(ctx, http.MethodPost, "/v1/topologies"+segment(share.Topology), parameters, nil)
	}, func(response *http.Response) error {
		at, state = positionOf(response), State{}
		for lines := json.NewDecoder(response.Body); ; {
			var entry stateEntry
			if err := lines.Decode(&entry); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return c.unanswered(ctx, err)
			}
			state[entry.Key] = entry.Value
		}
	})
	return at, state, err
}

func positionOf(response *http.Response) Position {
	return Position(response.Header.Get("Freshet-Position"))
}

// Batch is the live rows that follow a position.
type Batch struct {
	// Rows has a JSON object a line, with _id, _commit, _time and any _extra. It is empty if the rows are other shares'.
	Rows []byte
	// End commits the batch, and reads the next.
	End Position
	// Missed counts the rows that expired before they were read.
	Missed int64
}

// ReadBatch waits until the stream has rows after a position, and returns about limit of them at most.
// The batch before need not have been committed. [CodeConflict] says that the share must be resumed, since
// rows that it had read were reverted or deleted.
func (c *Client) ReadBatch(ctx context.Context, after Position, limit int) (*Batch, error) {
	for batch := (&Batch{}); ; {
		err := c.insist(ctx, func() (*http.Request, error) {
			return c.newRequest(ctx, http.MethodGet, "/v1/batches"+segment(string(after)), url.Values{"limit": {strconv.Itoa(limit)}}, nil)
		}, func(response *http.Response) error {
			rows := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), mostReplyBytes)+bytes.MinRead))
			if _, err := rows.ReadFrom(response.Body); err != nil {
				return c.unanswered(ctx, err)
			}
			if batch.Rows, batch.End = rows.Bytes(), positionOf(response); batch.End == "" {
				return c.foreign(response, batch.Rows)
			}
			batch.Missed, _ = strconv.ParseInt(response.Header.Get("Freshet-Missed"), 10, 64)
			return nil
		})
		if err != nil {
			return nil, err
		}
		if batch.End != after {
			return batch, nil
		}
	}
}

// Derived is what was made of a batch.
type Derived struct {
	// Outputs name different streams or tables. sys.commits shows the first that has rows.
	Outputs []Output
	// State has the keys that changed. A nil value, or null, removes its key.
	State State
	Tag   string
}

// Output is JSON rows for a stream or a table.
type Output struct {
	Stream string
	Rows   []byte
}

// CommitBatch stores what was made of a batch, and moves the share to the batch's End, all in one commit.
// Batches are committed in the order in which they were read.
//
// [CodeConflict] says that the share must be resumed: rows that it had read were reverted or deleted, or its position
// has moved. That is also the answer if this batch was stored by an attempt whose answer was lost.
func (c *Client) CommitBatch(ctx context.Context, end Position, derived Derived) (receipt *Receipt, err error) {
	body, media, err := derived.encode()
	if err != nil {
		return nil, newError(CodeInvalid, "the batch cannot be sent: %w", err)
	}
	err = c.insist(ctx, func() (*http.Request, error) {
		request, err := c.newRequest(ctx, http.MethodPost, "/v1/batches"+segment(string(end)), url.Values{"tag": {derived.Tag}}, bytes.NewReader(body))
		if err == nil {
			request.Header.Set("Content-Type", media)
		}
		return request, err
	}, func(response *http.Response) (err error) {
		receipt, err = c.readReply(ctx, response)
		return err
	})
	return receipt, err
}

func (d Derived) encode() (_ []byte, media string, _ error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body) // whose writes cannot fail
	for _, output := range d.Outputs {
		field, _ := form.CreateFormField("rows/" + url.PathEscape(output.Stream))
		_, _ = field.Write(output.Rows)
	}
	field, _ := form.CreateFormField("state")
	lines := json.NewEncoder(field)
	lines.SetEscapeHTML(false)
	for key, value := range d.State {
		if err := lines.Encode(stateEntry{key, value}); err != nil {
			return nil, "", err
		}
	}
	err := form.Close()
	return body.Bytes(), form.FormDataContentType(), err
}

// insist sends a request that is safe to repeat until it is answered.
func (c *Client) insist(ctx context.Context, prepare func() (*http.Request, error), read func(*http.Response) error) error {
	for retry := (retrier{client: c}); ; {
		request, err := prepare()
		if err == nil {
			err = c.send(request, read)
		}
		if err == nil {
			return nil
		}
		if err := retry.wait(ctx, err); err != nil {
			return err
		}
	}
}
