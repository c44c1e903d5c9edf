package engine

import (
	"context"

	"github.com/freshetdb/freshet/internal/cluster"
	"github.com/freshetdb/freshet/internal/connector"
	"github.com/freshetdb/freshet/internal/syntax"
)

var roles = []syntax.Role{syntax.AsSource, syntax.AsSink}

// places has the connectors that a cluster does not move from node to node: those that use a node's own disk or port, and
// the one that Kafka shares out.
var places = map[syntax.Role]map[string]cluster.Place{
	syntax.AsSource: {"file": cluster.Here, "tcp": cluster.Here, "kafka": cluster.Everywhere},
	syntax.AsSink:   {"file": cluster.Here},
}

func (e *Engine) openConnectors(ctx context.Context, config Config) error {
	folder := connector.Folder{Allowed: config.AllowDir, Data: config.Dir}
	drivers := map[syntax.Role]connector.Driver{syntax.AsSource: e.sourceDriver(folder, config), syntax.AsSink: e.sinkDriver(folder)}
	e.connectors = map[syntax.Role]*connector.Manager{}
	for _, role := range roles {
		manager, err := connector.Open(ctx, connector.Config{
			Role: role, Driver: drivers[role], Catalog: e.log.Catalog, Logger: e.log.Logger, Node: e.node, Places: places[role],
		})
		if err != nil {
			return err
		}
		e.connectors[role] = manager
		e.runner.Provide(manager.SystemTable())
		e.mirror(manager.Reload, string(role))
	}
	return nil
}

func (e *Engine) startConnectors() {
	for _, manager := range e.connectors {
		manager.Start()
		e.atClose(manager.Close)
	}
}
