package test

import (
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages of internal from the top. A package imports only those after it.
var layers = strings.Fields(`cli demo load export server httpapi pgwire engine backup source sink sqldb kafkaconn connector dashboard alert model live pgcatalog access query view plan eventlog syntax decode segment
	pgtypes duck cluster catalog blob batch schema span grace cores place spreadsheet webhook registry room retry secret fault`)

func TestImportsPointDown(t *testing.T) {
	err := filepath.WalkDir("../internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		own := strings.Split(filepath.ToSlash(path), "/")[2]
		if !slices.Contains(layers, own) {
			t.Errorf("%s is in no layer", path)
		}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			below, ours := strings.CutPrefix(imported, "github.com/freshetdb/freshet/internal/")
			below, _, _ = strings.Cut(below, "/")
			foreign := imported == "unsafe" || imported == "C" || strings.Contains(imported, "duckdb")
			if ours && slices.Index(layers, below) < slices.Index(layers, own) || foreign && own != "duck" {
				t.Errorf("%s must not import %s", path, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// A package that imports nothing internal cannot need DuckDB, or show an internal type.
func TestPublicPackagesNeedOnlyTheStandardLibrary(t *testing.T) {
	everyFile := build.Default
	everyFile.UseAllFiles, everyFile.CgoEnabled = true, true
	for name, besides := range map[string]string{"client": "", "topology": "github.com/freshetdb/freshet/client"} {
		own, err := everyFile.ImportDir("../"+name, 0)
		if err != nil || len(own.Imports) == 0 {
			t.Fatalf("no imports were found in %s: %v", name, err)
		}
		for _, path := range own.Imports {
			if host, _, _ := strings.Cut(path, "/"); path == "C" || strings.Contains(host, ".") && path != besides {
				t.Errorf("%s imports %s", name, path)
			}
		}
	}
}
