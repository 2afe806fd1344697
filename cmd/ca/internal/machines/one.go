package machines

import (
	"cmp"
	"context"
	"io"
	"os/exec"
	"strings"

	"ca/internal/api"
)

// The verbs that go to one machine.

// on hands a verb to the machine of an address.
func on[Result any](f *Fleet, address string, do func(m *machine, name string) (Result, error)) (result Result, _ error) {
	m, name, err := f.find(address)
	if err != nil {
		return result, err
	}
	return do(m, name)
}

// outcomeOn is on for a verb that gives an outcome.
func (f *Fleet) outcomeOn(address string, do func(m *machine, name string) (api.Outcome, error)) api.Outcome {
	m, name, err := f.find(address)
	if err != nil {
		return api.Failure(name, err)
	}
	o, err := do(m, name)
	if err != nil {
		o = api.Failure(name, err)
	}
	return m.labelled(o)[0]
}

// Status implements api.Fleet. An agent on a silent machine is unknown, and comes with the error.
func (f *Fleet) Status(ctx context.Context, address string) (api.Status, error) {
	return on(f, address, func(m *machine, name string) (api.Status, error) {
		status, err := m.Status(ctx, name)
		if _, isLost := asUnreachable(err); isLost {
			status = api.Status{
				Agent: part{m, []string{name}}.unknown(api.NoAnswer)[0], Blockers: api.Blockers{}, KeptAwake: api.Blockers{},
				Flags: []string{}, Processes: []api.Process{}, Trees: []api.Tree{}, Others: []api.Other{}, Errors: []string{},
			}
		}
		status.Machine = m.name
		return status, err
	})
}

// Preview implements api.Fleet. A pane has an address as an agent does.
func (f *Fleet) Preview(ctx context.Context, address string) (string, error) {
	return on(f, address, func(m *machine, pane string) (string, error) { return m.Preview(ctx, pane) })
}

// Sessions implements api.Fleet.
func (f *Fleet) Sessions(address string) ([]api.Session, error) {
	return on(f, address, func(m *machine, name string) ([]api.Session, error) { return m.Sessions(name) })
}

// SessionsStarting implements api.Fleet.
func (f *Fleet) SessionsStarting(prefix string) []api.Session {
	return f.acting()[0].SessionsStarting(prefix)
}

// Who implements api.Fleet. A session has an address as an agent does.
func (f *Fleet) Who(ctx context.Context, address string) (api.Use, error) {
	if _, err := f.only(); err != nil {
		return api.Use{}, err
	}
	return on(f, address, func(m *machine, prefix string) (api.Use, error) { return m.Who(ctx, prefix) })
}

// Pinned implements api.Fleet.
func (f *Fleet) Pinned(address string) (api.Pin, error) {
	return on(f, address, func(m *machine, name string) (api.Pin, error) {
		pin, err := m.Pinned(name)
		pin.Machine = m.label
		return pin, err
	})
}

// Log implements api.Fleet.
func (f *Fleet) Log(ctx context.Context, address string, how api.Log, visit func(api.Said) error) error {
	m, name, err := f.find(address)
	if err != nil {
		return err
	}
	return m.Log(ctx, name, how, func(said api.Said) error {
		said.Machine = m.label
		return visit(said)
	})
}

// MarkRead implements api.Fleet.
func (f *Fleet) MarkRead(address, result string) error {
	m, name, err := f.find(address)
	switch {
	case err != nil:
		return err
	case f.live == nil || m.far == nil:
		return m.MarkRead(name, result)
	}
	// If it fails, the result is only shown as unread once more.
	f.live.marking.Go(func() { _ = m.MarkRead(name, result) })
	return nil
}

// Request implements api.Fleet.
func (f *Fleet) Request(ctx context.Context, address string) (*api.Request, error) {
	return on(f, address, func(m *machine, name string) (*api.Request, error) { return m.Request(ctx, name) })
}

// Attach implements api.Fleet.
func (f *Fleet) Attach(ctx context.Context, up api.Outcome) (*exec.Cmd, error) {
	return on(f, up.Address(), func(m *machine, _ string) (*exec.Cmd, error) { return m.Attach(ctx, up) })
}

// Login returns the ssh with which the user logs in to another machine by hand.
func (f *Fleet) Login(name string) (*exec.Cmd, error) {
	m, err := f.machine(name)
	if err != nil {
		return nil, err
	}
	return m.far.Login()
}

// Restart implements api.Fleet.
func (f *Fleet) Restart(ctx context.Context, address string, flags []string, force bool) api.Outcome {
	return f.outcomeOn(address, func(m *machine, name string) (api.Outcome, error) { return m.Restart(ctx, name, flags, force), nil })
}

// Renew implements api.Fleet.
func (f *Fleet) Renew(ctx context.Context, address string, how api.Renewal) api.Outcome {
	return f.outcomeOn(address, func(m *machine, name string) (api.Outcome, error) { return m.Renew(ctx, name, how), nil })
}

// Pin implements api.Fleet.
func (f *Fleet) Pin(ctx context.Context, address, prefix string) error {
	m, name, err := f.find(address)
	if err != nil {
		return err
	}
	return m.Pin(ctx, name, prefix)
}

// Unlist implements api.Fleet.
func (f *Fleet) Unlist(ctx context.Context, address string) (api.Forgotten, error) {
	return on(f, address, func(m *machine, name string) (api.Forgotten, error) { return m.Unlist(ctx, name) })
}

// beside returns the name that a rename or a fork gives, which stays on the agent's machine.
func (m *machine) beside(address string) (string, error) {
	name, where, isPlaced := strings.Cut(address, "@")
	if isPlaced && !strings.EqualFold(where, m.name) {
		return "", api.Errorf(api.ExitUsage, "%.80s is not on %s, where the agent is; give just the name, and afterwards use `ca move --to`", address, m.name)
	}
	return name, nil
}

// Rename implements api.Fleet.
func (f *Fleet) Rename(ctx context.Context, address, to string, force bool) api.Outcome {
	return f.outcomeOn(address, func(m *machine, name string) (_ api.Outcome, err error) {
		if to, err = m.beside(to); err != nil {
			return api.Outcome{}, err
		}
		return m.Rename(ctx, name, to, force), nil
	})
}

// Fork implements api.Fleet.
func (f *Fleet) Fork(ctx context.Context, address, to string, how api.Fork) api.Outcome {
	return f.outcomeOn(address, func(m *machine, name string) (_ api.Outcome, err error) {
		to, nameErr := m.beside(to)
		if how.Dir, err = f.path(m, how.Dir); cmp.Or(nameErr, err) != nil {
			return api.Outcome{}, cmp.Or(nameErr, err)
		}
		return m.Fork(ctx, name, to, how), nil
	})
}

// Move implements api.Fleet.
func (f *Fleet) Move(ctx context.Context, address, dir string, force bool) api.Outcome {
	return f.outcomeOn(address, func(m *machine, name string) (_ api.Outcome, err error) {
		if dir, err = f.path(m, dir); err != nil {
			return api.Outcome{}, err
		}
		return m.Move(ctx, name, dir, force), nil
	})
}

// Send implements api.Fleet.
func (f *Fleet) Send(ctx context.Context, address string, message api.Message) (api.Sent, error) {
	return on(f, address, func(m *machine, name string) (api.Sent, error) {
		sent, err := m.Send(ctx, name, message)
		sent.Name, sent.Machine = name, m.label
		return sent, err
	})
}

// Answer implements api.Fleet.
func (f *Fleet) Answer(ctx context.Context, address string, answer api.Answer) (api.Answered, error) {
	return on(f, address, func(m *machine, name string) (api.Answered, error) {
		answered, err := m.Answer(ctx, name, answer)
		answered.Machine = m.label
		return answered, err
	})
}

// Repair implements api.Fleet.
func (f *Fleet) Repair(ctx context.Context, address string, dryRun bool) (api.Repaired, error) {
	return on(f, address, func(m *machine, name string) (api.Repaired, error) { return m.Repair(ctx, name, dryRun) })
}

// Migrate implements api.Fleet.
func (f *Fleet) Migrate(ctx context.Context, from, to string, dryRun bool) (api.Migrated, error) {
	m, err := f.only()
	if err != nil {
		return api.Migrated{}, err
	}
	from, fromErr := f.path(m, cmp.Or(from, "."))
	to, toErr := f.path(m, cmp.Or(to, "."))
	if err := cmp.Or(fromErr, toErr); err != nil {
		return api.Migrated{}, err
	}
	return m.Migrate(ctx, from, to, dryRun)
}

// Export writes an agent's conversation and record as a tar stream.
func (f *Fleet) Export(ctx context.Context, address string, to io.Writer) error {
	m, name, err := f.find(address)
	if err != nil {
		return err
	}
	return m.Export(ctx, name, "", to)
}

// Import makes an agent of an export. Its Name is an address, and may be empty or just "@box".
func (f *Fleet) Import(ctx context.Context, from io.Reader, how api.Import) api.Outcome {
	if _, err := f.only(); err != nil {
		return api.Failure(how.Name, err)
	}
	return f.outcomeOn(how.Name, func(m *machine, name string) (api.Outcome, error) {
		dir, err := f.path(m, how.Dir)
		if err != nil {
			return api.Outcome{}, err
		}
		how.Name, how.Dir = name, dir
		return m.Import(ctx, from, how), nil
	})
}
