package httpapi

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"net/http"

	"github.com/freshetdb/freshet/internal/access"
	"github.com/freshetdb/freshet/internal/backup"
	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/engine"
	"github.com/freshetdb/freshet/internal/fault"
)

// maxHeldBytes has room for a million files.
const maxHeldBytes = 80 << 20

func (a *api) backup(x *exchange) error {
	if err := a.engine.Require(x.r.Context(), access.Admin); err != nil { // before a large body is read
		return err
	}
	var held backup.Held
	if !x.body.finished() {
		if err := x.readObject(&held, maxHeldBytes, `send no body, or {"files":{"segments/NAME":"CHECKSUM"}} for what you hold`); err != nil {
			return err
		}
	}
	return a.sendArchive(x, func(take blob.Take) error { return a.engine.Backup(x.r.Context(), held, take) })
}

func (a *api) export(x *exchange) error {
	export := engine.Export{Name: x.r.PathValue("name")}
	err := eachParameter(x.r.URL.RawQuery, []string{"all_columns", "hugeint"}, func(name, value string) (err error) {
		if name == "hugeint" {
			export.HugeAsText, err = parseChoice(name, value, "decimal", "text")
		} else {
			export.AllColumns, err = parseBool(name, value)
		}
		return err
	})
	if err != nil {
		return err
	}
	return a.sendArchive(x, func(take blob.Take) error { return a.engine.Export(x.r.Context(), export, take) })
}

func (a *api) repair(x *exchange) error {
	if x.r.Method == http.MethodGet {
		return a.listDamage(x)
	}
	repaired, archive := []string{}, tar.NewReader(&x.body)
	err := a.engine.Repair(x.r.Context(), func(take blob.Take) error {
		for {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fault.New(fault.BadData, "the body is not a tar archive: %v", err)
			}
			if err := take(header.Name, header.Size, archive); errors.Is(err, io.ErrUnexpectedEOF) {
				return fault.New(fault.BadData, "the archive ends amid %s", header.Name)
			} else if err != nil {
				return err
			}
			repaired = append(repaired, header.Name)
		}
	})
	if err != nil {
		return cmp.Or(x.body.failure(), err)
	}
	return x.replyObject(map[string][]string{"repaired": repaired})
}

func (a *api) listDamage(x *exchange) error {
	files, err := a.engine.Damaged(x.r.Context())
	if err != nil {
		return err
	}
	checksums := map[string]string{}
	for _, file := range files {
		checksums[file.Name] = file.Checksum
	}
	return x.replyObject(map[string]map[string]string{"damaged": checksums})
}
