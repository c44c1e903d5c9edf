package view

import (
	"context"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/internal/blob"
	"github.com/freshetdb/freshet/internal/fault"
	"github.com/freshetdb/freshet/internal/view/spark"
)

// auditBytes is about what one task reads to check.
const auditBytes = 8 * leafBytes

// Suspects returns those of some files that may be damaged. That is all of them, unless Spark has read them.
// The caller has called Files.Hold.
func (k *Keeper) Suspects(ctx context.Context, files []blob.File) (suspects []blob.File) {
	var total int64
	for _, file := range files {
		total += file.Bytes
	}
	if !k.HasSpark() || total <= k.spark.AboveBytes() || k.spark.Trouble(ctx) != nil {
		return files
	}
	var mu sync.Mutex
	sound := map[string]bool{}
	for groups := range slices.Chunk(inGroups(files), spark.MostTasks) {
		err := runJob(ctx, k, description{Audit: groups}, len(groups), func(_ context.Context, task int, damaged []int, _ string) error {
			mu.Lock()
			defer mu.Unlock()
			for i, file := range groups[task] {
				sound[file.Name] = !slices.Contains(damaged, i)
			}
			return nil
		})
		if err != nil {
			break
		}
	}
	// A sound one that this node takes for damaged has been put back, which it has yet to find out.
	return slices.DeleteFunc(slices.Clone(files), func(file blob.File) bool { return sound[file.Name] && !k.log.Files.KnownDamaged(file) })
}

func inGroups(files []blob.File) (groups [][]blob.File) {
	var room int64
	for _, file := range files {
		if room <= 0 {
			groups, room = append(groups, nil), auditBytes
		}
		groups[len(groups)-1], room = append(groups[len(groups)-1], file), room-file.Bytes
	}
	return groups
}

func findDamaged(ctx context.Context, store *blob.Files, files []blob.File) (damaged []int, err error) {
	for i, file := range files {
		if err := store.Verify(ctx, file); fault.Is(err, fault.Damaged) {
			damaged = append(damaged, i)
		} else if err != nil {
			return nil, err
		}
	}
	return damaged, nil
}
