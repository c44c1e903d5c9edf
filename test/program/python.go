package program

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"
)

// Python prepares Debian's Python, such that it can import a module from a Debian package.
func Python(ctx context.Context, module string, args ...string) (*exec.Cmd, error) {
	const modules = "usr/lib/python3/dist-packages/"
	python, err := FindFile("usr/bin/python3")
	if err != nil {
		return nil, err
	}
	path, err := FindFile(modules + module)
	if err != nil {
		return nil, err
	}
	root := strings.TrimSuffix(path, modules+module)
	cmd := Installation{python, append(matches(root, "usr/lib/*-linux-*"), matches(root, "lib/*-linux-*")...)}.Command(ctx, args...)
	cmd.Env = append(cmd.Env, "PYTHONPATH="+filepath.Dir(path))
	return cmd, nil
}
