package cluster

import (
	"errors"

	"github.com/freshetdb/freshet/internal/catalog"
	"github.com/freshetdb/freshet/internal/fault"
)

// whyBarred returns what keeps a node that can reach the catalog from taking part.
func (n *Node) whyBarred() error {
	switch {
	case n.rewound.Load():
		return catalog.ErrRewound
	case n.displaced.Load():
		// Being no member, it could keep no lease, and no file from the sweeper.
		return fault.New(fault.Unavailable, "another node took the name %q while this one was out of touch", n.config.Name).WithHint("stop one of them")
	}
	return nil
}

// noteRewind ends the node's part for good if the catalog has lost changes, since what it has folded may be of rows that never were.
// The journal would hide that once it had gone past the node's place.
func (n *Node) noteRewind(err error) error {
	if errors.Is(err, catalog.ErrRewound) && !n.rewound.Swap(true) {
		n.logger.Error("this node takes no requests until it is restarted", "error", err)
		n.stop()
		n.loseHolds()
	}
	return err
}
