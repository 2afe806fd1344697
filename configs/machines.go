package configs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"ca/internal/api"
	"ca/internal/duration"
	"ca/internal/names"
	"ca/internal/render"
)

// Machine is another computer that has ca, and that ssh reaches.
type Machine struct {
	Name string
	// SSH is the destination, and Args are more of ssh's options.
	SSH  string
	Args []string
	// CA is ca's path there, or "" if it is to be looked for.
	CA string
	// Timeout is the longest silence that is waited out.
	Timeout time.Duration
}

// usualTimeout leaves a command that meets a silent machine time to end within 3 s.
const usualTimeout = "2.5s"

// machineFile is a [machines.<name>] table.
type machineFile struct {
	SSH  *string  `toml:"ssh"`
	Args []string `toml:"ssh_args"`
	CA   string   `toml:"ca"`

	Timeout *anyText `toml:"timeout"`
}

// AllMachines stands for every machine, and so can be the name of none.
const AllMachines = "all"

// Machines returns the other machines, in order of name.
func (c *Config) Machines() (all []Machine) {
	for _, name := range slices.Sorted(maps.Keys(c.file.Machines)) {
		table := c.file.Machines[name]
		m := Machine{Name: name, SSH: strings.TrimSpace(*cmp.Or(table.SSH, &name)), CA: strings.TrimSpace(table.CA)}
		m.Timeout, _ = duration.Parse(string(*cmp.Or(table.Timeout, new(anyText(usualTimeout)))))
		for _, arg := range table.Args {
			m.Args = append(m.Args, c.expand(arg))
		}
		all = append(all, m)
	}
	return all
}

func (c *Config) checkMachines() error {
	taken := []string{api.Local, AllMachines}
	for _, m := range c.Machines() {
		var err error
		switch {
		case !names.Valid(m.Name):
			err = errors.New("a machine's name has only letters, digits, _ and -; give a host's full name as ssh")
		case slices.Contains(taken, strings.ToLower(m.Name)):
			err = errors.New("that name is taken; choose another")
		case m.SSH == "" || m.SSH[0] == '-' || strings.ContainsFunc(m.SSH, unicode.IsSpace):
			err = fmt.Errorf("ssh is %q, which is not one destination; give it as user@host, and any options in ssh_args", m.SSH)
		case m.Timeout < time.Second:
			err = errors.New("timeout must be a length of time of 1s or more, such as 10s")
		case len(m.Args) > 0 && !strings.HasPrefix(m.Args[0], "-"):
			err = errors.New(`ssh_args holds only options, such as ["-p", "2222"]; give the destination as ssh`)
		}
		taken = append(taken, strings.ToLower(m.Name))
		if err != nil {
			return fmt.Errorf("%s [machines.%s]: %w", c.Path, m.Name, err)
		}
	}
	return nil
}

func (m Machine) list(add func(key, value string)) {
	prefix := "machines." + m.Name + "."
	add(prefix+"ssh", m.SSH)
	if m.Args != nil {
		add(prefix+"ssh_args", render.Shell(m.Args...))
	}
	if m.CA != "" {
		add(prefix+"ca", m.CA)
	}
	add(prefix+"timeout", duration.Text(m.Timeout))
}
