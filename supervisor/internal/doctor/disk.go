package doctor

import (
	"slices"

	"ca/internal/files"
	"ca/supervisor/internal/diagnose"
	"ca/supervisor/internal/fleet"
)

// examineDisks reports each full disk once, among those that ca, the programs and the agents write to.
func (d *Doctor) examineDisks(agents []*fleet.Agent) (found []diagnose.Finding) {
	dirs := []string{string(d.State)}
	for _, a := range agents {
		dirs = append(dirs, a.Home.DataDir, a.Workspace)
	}
	slices.Sort(dirs[1:])
	dirs = slices.Compact(dirs)
	seen := map[uint64]bool{}
	for i, disk := range files.Each(dirs, files.Patience, files.DiskOf, func(string) files.Disk { return files.Disk{} }) {
		if disk.IsFull && !seen[disk.Device] {
			seen[disk.Device] = true
			const action = "free some space there; until then conversations, pins and records may not be saved"
			found = append(found, diagnose.Report(diagnose.DiskFull, "the disk that holds "+dirs[i]+" is full", action))
		}
	}
	return found
}
