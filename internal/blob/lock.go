package blob

import (
	"errors"
	"os"
	"syscall"

	"github.com/freshetdb/freshet/internal/fault"
)

// LockMode says who else may hold a directory.
type LockMode int

// The modes.
const (
	Exclusive LockMode = syscall.LOCK_EX
	Shared    LockMode = syscall.LOCK_SH
)

// Lock holds the directory until the file is closed, or the process dies: so a crash leaves nothing to clear.
// The hint is for when another has it.
func (d Dir) Lock(mode LockMode, hint string) (*os.File, error) {
	lock, err := os.Open(string(d))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), int(mode)|syscall.LOCK_NB); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = fault.New(fault.Unavailable, "%s is in use by another Freshet process", d).WithHint("%s", hint)
		}
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
