// Package web holds the console's bundle, which make builds into dist/console.
package web

import (
	"embed"
	"io/fs"
)

//go:embed all:dist
var dist embed.FS

// Console returns the bundle's files. There are none if the binary was built without them.
func Console() fs.FS {
	files, _ := fs.Sub(dist, "dist/console") // fails only for a malformed path
	return files
}
