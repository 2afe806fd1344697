// Package machines is one fleet on several machines. It takes agents as users name them, alpha
// or alpha@box, and hands each to its own machine, which stays the only authority on it.
package machines

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"ca/cmd/ca/internal/remote"
	"ca/configs"
	"ca/internal/api"
	"ca/internal/files"
	"ca/internal/names"
)

// Fleet is every machine's agents. In what it returns, a name stands apart from its machine.
type Fleet struct {
	cfg  *configs.Config
	user api.User
	// all has this machine first. chosen is nil unless the user has narrowed it.
	all, chosen []*machine
	// live is set for the dashboard.
	live *live
}

var _ api.Fleet = (*Fleet)(nil)

// Options say who uses the fleet.
type Options struct {
	// Machines are those of --machine.
	Machines []string
	// Routine is for a command that repeats by itself, and so leaves a machine alone for a
	// while after it has failed. Live is for one that must also never wait for a listing.
	Routine, Live bool
}

// machine is one of them. far is nil for this one.
type machine struct {
	api.Machine
	name string
	far  *remote.Client
	// label is what results give as their machine. It is empty while there is only this one.
	label string
	// routine is as in Options.
	routine bool
}

// New connects to nothing until it is needed.
func New(cfg *configs.Config, local api.Here, user api.User, opts Options) (*Fleet, error) {
	user.Bounds = local.Bounds
	f := &Fleet{cfg: cfg, user: user, all: []*machine{{Machine: local, name: api.Local}}}
	for _, settings := range cfg.Machines() {
		far := remote.NewClient(cfg, settings, user)
		m := &machine{Machine: far, name: settings.Name, far: far, label: settings.Name, routine: opts.Routine || opts.Live}
		m.urge(remote.Asked)
		f.all, f.all[0].label = append(f.all, m), api.Local
	}
	if opts.Live {
		f.live = &live{listings: map[*machine]*liveListing{}}
	}
	for _, name := range opts.Machines {
		if strings.EqualFold(strings.TrimSpace(name), configs.AllMachines) {
			f.chosen = slices.Clone(f.all)
		} else if m, err := f.machine(name); err != nil {
			return nil, err
		} else if !slices.Contains(f.chosen, m) {
			f.chosen = append(f.chosen, m)
		}
	}
	return f, nil
}

func (m *machine) urge(urge remote.Urge) {
	if m.far != nil && !m.routine {
		m.far.Urge(urge)
	}
}

// Close ends the links, once what was left to finish in the background has.
func (f *Fleet) Close() {
	if f.live != nil {
		f.live.marking.Wait()
	}
	for _, m := range f.all[1:] {
		m.far.Close()
	}
}

func (f *Fleet) say(format string, args ...any) {
	if f.user.Say != nil {
		f.user.Say(fmt.Sprintf(format, args...))
	}
}

// Names returns the machines' names, this one's first.
func (f *Fleet) Names() (all []string) {
	for _, m := range f.all {
		all = append(all, m.name)
	}
	return all
}

// machine finds one that the user has named.
func (f *Fleet) machine(name string) (*machine, error) {
	name = strings.TrimSpace(name)
	for _, m := range f.all {
		if strings.EqualFold(m.name, name) {
			m.urge(remote.Named)
			return m, nil
		}
	}
	if nearest := names.Nearest(name, f.Names()); names.OneSlip(name, nearest) {
		return nil, api.Errorf(api.ExitUsage, "there is no machine named %.64q; did you mean %s?", name, nearest)
	}
	return nil, api.Errorf(api.ExitUsage, "there is no machine named %.64q; use %s, or add it to %s as [machines.<name>]", name, strings.Join(f.Names(), ", "), f.cfg.Path)
}

// looking returns the machines that a command which only looks covers.
func (f *Fleet) looking() []*machine {
	if f.chosen == nil {
		return f.all
	}
	return f.chosen
}

// acting returns those that a command covers if it changes agents and names none.
func (f *Fleet) acting() []*machine {
	if f.chosen == nil {
		return f.all[:1]
	}
	return f.chosen
}

// only returns the machine of a command that is for one.
func (f *Fleet) only() (*machine, error) {
	if len(f.acting()) > 1 {
		return nil, api.Errorf(api.ExitUsage, "this is for one machine at a time; give --machine just one")
	}
	return f.acting()[0], nil
}

// find splits an address. A plain name is on the one machine of --machine, or else on this one.
func (f *Fleet) find(address string) (m *machine, name string, err error) {
	name, where, isPlaced := strings.Cut(address, "@")
	switch m = f.all[0]; {
	case isPlaced:
		m, err = f.machine(where)
	case len(f.chosen) == 1:
		m = f.chosen[0]
	}
	if err == nil && !slices.Contains(f.looking(), m) {
		err = api.Errorf(api.ExitUsage, "%.80s is on %s, which --machine leaves out; name another agent, or leave out --machine", address, m.name)
	}
	return m, name, err
}

// part is one machine's share of a command.
type part struct {
	*machine
	agents []string
}

// split groups agents by machine, in the order given. With none, each of the others gets none.
func (f *Fleet) split(addresses []string, others []*machine) (parts []part, _ error) {
	for _, address := range addresses {
		m, name, err := f.find(address)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(parts, func(p part) bool { return p.machine == m })
		if at < 0 {
			at, parts = len(parts), append(parts, part{machine: m})
		}
		parts[at].agents = append(parts[at].agents, name)
	}
	if len(addresses) == 0 {
		for _, m := range others {
			parts = append(parts, part{m, addresses})
		}
	}
	return parts, nil
}

// parallel does every part at once, so that the slowest machine is the whole cost.
func parallel[Result any](parts []part, do func(part) (Result, error)) ([]Result, error) {
	results, errs := make([]Result, len(parts)), make([]error, len(parts))
	if len(parts) == 1 {
		results[0], errs[0] = do(parts[0])
		return results, errs[0]
	}
	var wg sync.WaitGroup
	for i, p := range parts {
		wg.Go(func() { results[i], errs[i] = do(p) })
	}
	wg.Wait()
	return results, errors.Join(errs...)
}

// gather joins the rows of every machine that has some of the agents. It is nil if all are.
func gather[Row any](f *Fleet, addresses []string, others []*machine, do func(part) ([]Row, error)) ([]Row, error) {
	parts, err := f.split(addresses, others)
	if err != nil {
		return nil, err
	}
	results, err := parallel(parts, do)
	return join(results), err
}

func join[Row any](lists [][]Row) (all []Row) {
	for _, rows := range lists {
		if all == nil {
			all = slices.Clone(rows)
		} else {
			all = append(all, rows...)
		}
	}
	return all
}

// path returns a folder as a machine is to take it. The user's shell has put this machine's
// home in the place of ~, which for another machine is put back, unless the path starts with //.
func (f *Fleet) path(m *machine, given string) (string, error) {
	if m.far != nil {
		if below, isInHome := files.Under(f.cfg.Home, given); isInHome && filepath.IsAbs(given) && !strings.HasPrefix(given, "//") {
			return filepath.Join("~", below), nil
		}
		return given, nil
	}
	dir, err := os.Getwd()
	if path := files.Resolve(given, dir, f.cfg.Home); path == "" || filepath.IsAbs(path) {
		return path, nil
	}
	return "", fmt.Errorf("cannot tell where %s is: %w", given, err)
}

func asUnreachable(err error) (*remote.Unreachable, bool) {
	return errors.AsType[*remote.Unreachable](err)
}

// Executable implements api.Fleet, for this machine.
func (f *Fleet) Executable() string { return f.all[0].Executable() }

// TmuxSocket implements api.Fleet, for this machine.
func (f *Fleet) TmuxSocket() string { return f.all[0].TmuxSocket() }
