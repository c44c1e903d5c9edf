package cluster

import (
	"context"
	"strings"

	"github.com/freshetdb/freshet/internal/fault"
)

// Marker names the empty file by which a store belongs to a catalog.
func Marker(clusterID string) string { return "clusters/" + clusterID }

// checkStore keeps a node that was given the wrong bucket from committing files that no other can read.
func (n *Node) checkStore(ctx context.Context, empty bool) error {
	marker := Marker(n.ClusterID)
	if err := n.ChooseStore(ctx, func() error { return n.markStore(ctx, marker, empty) }); err != nil {
		return err
	}
	if found, err := n.remote.Has(ctx, marker); found || err != nil {
		return err
	}
	return notOurs(marker)
}

// takenMarker keeps a node that was given the wrong catalog from serving an empty database beside the others.
const takenMarker = "clusters/taken"

// Markers are all that a store has of them, once it is a catalog's.
func Markers(clusterID string) []string { return []string{Marker(clusterID), takenMarker} }

// markStore is for a cluster's first node. A restore has left its marker already.
func (n *Node) markStore(ctx context.Context, marker string, empty bool) error {
	ours, err := n.remote.Has(ctx, marker)
	if err != nil {
		return err
	}
	switch taken, err := n.remote.Has(ctx, takenMarker); {
	case err != nil:
		return err
	case !ours && !empty:
		return notOurs(marker)
	case !ours && taken:
		return fault.New(fault.Conflict, "the catalog is new, but the store belongs to another").
			WithHint("give every node the same --catalog, and a new cluster a prefix of its own")
	}
	if err := n.remote.Upload(ctx, marker, strings.NewReader(""), 0); err != nil {
		return err
	}
	return n.remote.Upload(ctx, takenMarker, strings.NewReader(""), 0)
}

func notOurs(marker string) error {
	return fault.New(fault.Conflict, "the store does not belong to this catalog: it has no %s", marker).
		WithHint("give every node the same --store and AWS_ENDPOINT_URL")
}
