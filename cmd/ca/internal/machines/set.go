// Package machines is one fleet on several machines. It takes agents as users name them, alpha
// or alpha@box, and hands each to its own machine, which stays the only authority on it.
package machines

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"ca/cmd/ca/internal/remote"
	"ca/configs"
	"ca/internal/api"
	"ca/internal/names"
)

// Set is this machine and those of the config. Its results give a name and a machine, and not an address.
type Set struct {
	cfg  *configs.Config
	user api.User
	here api.Here
	// all has this machine first. chosen is nil unless the user has narrowed it.
	all, chosen []*machine
	// live is set for the dashboard.
	live *live
}

// Options say who uses the set.
type Options struct {
	// Machines are those of --machine.
	Machines []string
	// Routine is for a command that repeats by itself, and so leaves a machine alone for a
	// while after it has failed. Live is for one that must also never wait for a listing.
	Routine, Live bool
}

// machine is one of a Set. This one has handlers, and any other has far.
type machine struct {
	api.Machine
	handlers api.Handlers
	far      *remote.Client
	// home is the user's folder on this machine, and routine is as in Options.
	home    string
	routine bool
}

// New returns a set, which connects to nothing until it is needed.
func New(cfg *configs.Config, here api.Here, user api.User, opts Options) (*Set, error) {
	user.Bounds = here.Bounds
	local := &machine{Machine: api.Machine{Name: api.Local}, handlers: here.Handlers(), home: cfg.Home}
	s := &Set{cfg: cfg, user: user, here: here, all: []*machine{local}}
	for _, far := range cfg.Machines() {
		m := &machine{
			Machine: api.Machine{Name: far.Name, Label: far.Name}, far: remote.NewClient(cfg, far, user),
			home: cfg.Home, routine: opts.Routine || opts.Live,
		}
		m.urge(remote.Asked)
		s.all, local.Label = append(s.all, m), api.Local
	}
	if opts.Live {
		s.live = &live{listings: map[*machine]*liveListing{}}
	}
	for _, name := range opts.Machines {
		if strings.EqualFold(strings.TrimSpace(name), configs.AllMachines) {
			s.chosen = slices.Clone(s.all)
		} else if m, err := s.machine(name); err != nil {
			return nil, err
		} else if !slices.Contains(s.chosen, m) {
			s.chosen = append(s.chosen, m)
		}
	}
	return s, nil
}

func (m *machine) urge(urge remote.Urge) {
	if m.far != nil && !m.routine {
		m.far.Urge(urge)
	}
}

// Close ends the links, once what was left to finish in the background has.
func (s *Set) Close() {
	if s.live != nil {
		s.live.marking.Wait()
	}
	for _, m := range s.all[1:] {
		m.far.Close()
	}
}

func (s *Set) say(format string, args ...any) {
	if s.user.Say != nil {
		s.user.Say(fmt.Sprintf(format, args...))
	}
}

// Names returns the machines' names, this one's first.
func (s *Set) Names() (all []string) {
	for _, m := range s.all {
		all = append(all, m.Name)
	}
	return all
}

// machine finds one that the user has named.
func (s *Set) machine(name string) (*machine, error) {
	name = strings.TrimSpace(name)
	for _, m := range s.all {
		if strings.EqualFold(m.Name, name) {
			m.urge(remote.Named)
			return m, nil
		}
	}
	if nearest := names.Nearest(name, s.Names()); names.OneSlip(name, nearest) {
		return nil, api.Errorf(api.ExitUsage, "there is no machine named %.64q; did you mean %s?", name, nearest)
	}
	return nil, api.Errorf(api.ExitUsage,
		"there is no machine named %.64q; use %s, or add it to %s as [machines.<name>]",
		name, strings.Join(s.Names(), ", "), s.cfg.Path)
}

func asUnreachable(err error) (*remote.Unreachable, bool) {
	return errors.AsType[*remote.Unreachable](err)
}

// Attach returns the command that shows an agent on the terminal, or nil if tmux has only
// switched to it. up is the outcome of its launch.
func (s *Set) Attach(ctx context.Context, up api.Outcome) (*exec.Cmd, error) {
	if !api.IsFar(up.Machine) {
		return s.here.Attach(ctx, up)
	}
	m, err := s.machine(up.Machine)
	if err != nil {
		return nil, err
	}
	return m.far.Attach(up)
}

// Login returns the ssh with which the user logs in to another machine by hand.
func (s *Set) Login(name string) (*exec.Cmd, error) {
	m, err := s.machine(name)
	if err != nil {
		return nil, err
	}
	return m.far.Login()
}
