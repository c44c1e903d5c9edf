package httpapi

import (
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/freshetdb/freshet/internal/fault"
)

const (
	// smallBodyBytes of an unwanted body are worth reading to keep the connection.
	smallBodyBytes = 64 << 10
	// linger is how long the rest of a refused body is read, for clients that listen only once they have sent.
	linger = 20 * time.Second
)

// upload is a request's body, bounded in size and in how long it may stall.
type upload struct {
	source     io.Reader
	connection *http.ResponseController
	stall      time.Duration

	declared, read, limit int64
	remedy                string // for a body past the limit
	// charge, if set, is told how much has been read, for a body that is kept whole.
	charge func(read int64) error
	// err is io.EOF once all is read, or else why the body cannot be.
	err error
}

func newUpload(w http.ResponseWriter, r *http.Request, stall time.Duration) upload {
	u := upload{source: r.Body, connection: http.NewResponseController(w), stall: stall, declared: r.ContentLength, limit: math.MaxInt64}
	if r.ContentLength == 0 {
		u.err = io.EOF
	}
	return u
}

// bound sets the limit, and refuses at once a body that is declared to pass it.
func (u *upload) bound(limit int64, remedy string) error {
	u.limit, u.remedy = limit, remedy
	if u.declared > limit {
		return u.tooLarge()
	}
	return nil
}

func (u *upload) tooLarge() error {
	return fault.New(fault.TooLarge, "the body is larger than %s", humanize.IBytes(uint64(u.limit))).WithHint("%s", u.remedy)
}

func (u *upload) Read(buffer []byte) (int, error) {
	if u.err != nil {
		return 0, u.err
	}
	u.wait(u.stall)
	n, err := u.source.Read(buffer)
	switch u.read += int64(n); {
	case u.read > u.limit:
		u.err = u.tooLarge()
	case err == nil, errors.Is(err, io.EOF):
		u.err = err
	case errors.Is(err, os.ErrDeadlineExceeded):
		u.err = fault.New(fault.Canceled, "no more of the body came for %s", u.stall).WithHint("nothing was stored; send it again")
	default:
		u.err = fault.New(fault.Invalid, "the body was cut off: %v", err).WithHint("nothing was stored; send it again")
	}
	if u.err == nil && u.charge != nil {
		u.err = u.charge(u.read)
	}
	return n, u.err
}

// wait bounds the next reads. It fails only on a closed connection, as they then do.
func (u *upload) wait(patience time.Duration) {
	_ = u.connection.SetReadDeadline(time.Now().Add(patience))
}

func (u *upload) finished() bool { return errors.Is(u.err, io.EOF) }

// failure is why the body could not be read, which explains more than what a decoder made of that.
func (u *upload) failure() error {
	if u.finished() {
		return nil
	}
	return u.err
}

var jsonType = []string{"application/json"}

// reply sends a short JSON answer, even to a client that is still uploading. Closing a connection with
// unread input resets it, and the answer may be lost; so the answer goes first, and the input is drained after.
func (x *exchange) reply(status int, answer []byte) {
	header, u := x.w.Header(), &x.body
	header["Content-Type"] = jsonType
	early := !u.finished() && (u.err != nil || u.declared < 0 || u.declared-u.read > smallBodyBytes)
	if early {
		header.Set("Connection", "close")
		header.Set("Content-Length", strconv.Itoa(len(answer)))
	}
	if !u.finished() {
		u.wait(min(linger, u.stall))
	}
	x.w.WriteHeader(status)
	if _, err := x.w.Write(answer); err == nil && early && u.connection.Flush() == nil {
		_, _ = io.Copy(io.Discard, u.source) // the client has its answer, however this ends
	}
}
