package httpapi

import (
	"context"
	"net/http"

	"github.com/freshetdb/freshet/internal/duck"
	"github.com/freshetdb/freshet/internal/engine"
)

const positionHeader = "Freshet-Position"

func (a *api) topology(x *exchange) error {
	if x.r.Method == http.MethodPost {
		return a.resume(x)
	}
	parts, err := a.engine.Forget(x.r.Context(), x.r.PathValue("name"))
	if err != nil {
		return err
	}
	return x.replyObject(map[string]int{"parts": parts})
}

func (a *api) resume(x *exchange) error {
	share := engine.Share{Topology: x.r.PathValue("name"), Parts: 1}
	err := eachParameter(x.r.URL.RawQuery, []string{"stream", "key", "part", "parts"}, func(name, value string) (err error) {
		switch name {
		case "stream":
			share.Stream = value
		case "key":
			share.Key = value
		case "part":
			share.Part, err = parseInt(name, value)
		default:
			share.Parts, err = parseInt(name, value)
		}
		return err
	})
	if err != nil {
		return err
	}
	state, begun := &answer{exchange: x}, false
	err = a.engine.Resume(x.r.Context(), share, func(position string) {
		x.w.Header().Set(positionHeader, position)
		x.w.Header().Set("Content-Type", ndjsonMedia)
	}, func(key, value []byte) error {
		state.out = duck.AppendJSONString(append(state.out, `{"key":`...), key)
		if state.out = append(append(append(state.out, `,"value":`...), value...), "}\n"...); len(state.out) >= sendBytes {
			if begun = true; !state.flush() {
				return context.Canceled
			}
		}
		return nil
	})
	switch {
	case err == nil:
		state.flush()
	case begun:
		panic(http.ErrAbortHandler) // so that part of the state is not taken for the whole
	}
	return err
}
