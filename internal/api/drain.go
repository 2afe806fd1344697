package api

import "time"

// Drain is how to empty the fleet.
type Drain struct {
	// Timeout is how long busy agents are waited for. After it they are left
	// running, or ended if Force is set.
	Timeout time.Duration
	Force   bool
	// Progress, if set, is shown where every agent stands, after each change.
	Progress func([]Draining) `json:"-"`
}

// Draining is where one agent stands in a drain.
type Draining struct {
	Name string `json:"name"`
	// Machine is set once any machine is configured.
	Machine string `json:"machine,omitempty"`
	State   string `json:"state"`
	// Session is the one on screen.
	Session string `json:"session"`
	Pin     string `json:"pin"`
	// Busy is what ending it now would cost, and "" if it is safe.
	Busy string `json:"busy"`
	// Others are the other sessions open in its program.
	Others []Other `json:"other_sessions"`
	// Schedules counts its prompts that will not run while it is drained. Only a dry
	// run looks for them.
	Schedules int `json:"schedules"`
	// Result is "" in a dry run, and otherwise one of the Drain results.
	Result string `json:"result"`
}

// Address is its name, with its machine unless that is this one.
func (d Draining) Address() string { return Address(d.Name, d.Machine) }

// The Drain results. The first two are only passed through.
const (
	DrainWaiting  = "waiting"
	DrainStopping = "stopping"
	DrainDone     = "drained"
	DrainLeft     = "left"
	DrainFailed   = "failed"
)

// Remains is what is left of drained agents.
type Remains struct {
	Findings  []Finding  `json:"findings"`
	Occupants []Occupant `json:"occupants"`
}

func joinRemains(each []Remains) Remains {
	all := Remains{Findings: []Finding{}, Occupants: []Occupant{}}
	for _, r := range each {
		all.Findings = append(all.Findings, r.Findings...)
		all.Occupants = append(all.Occupants, r.Occupants...)
	}
	return all
}

// Occupant is a process that has its working folder in an agent's workspace.
type Occupant struct {
	Agent string `json:"agent"`
	// Machine is set once any machine is configured.
	Machine string `json:"machine,omitempty"`
	PID     int    `json:"pid"`
	Program string `json:"program"`
	Dir     string `json:"dir"`
}

// Migration repoints what lies under one folder to the same place under another.
type Migration struct {
	From, To string
	DryRun   bool
}

func (m *Migration) folders() []*string { return []*string{&m.From, &m.To} }

// Migrated is what a migration changed, or would change.
type Migrated struct {
	Moves []Move `json:"agents"`
	// Files are the config files edited.
	Files    []string `json:"files"`
	Warnings []string `json:"warnings"`
}

// Move is one agent's change of folder.
type Move struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}
