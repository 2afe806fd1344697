package copilot

import (
	"fmt"
	"slices"
	"strings"
)

// Flags is a command line split into options, each with its values.
type Flags [][]string

var (
	// batchFlags make Copilot something other than an interactive agent.
	batchFlags = []string{"-p", "--prompt", "--headless", "--stdio", "--server", "--acp", "-v", "--version", "-h", "--help"}
	// onceFlags belong to one start, and must not be handed to the next.
	onceFlags = []string{
		"--session-id", "-r", "--resume", "--continue", "--connect", "-C", "-i", "--interactive",
		"-n", "--name", "-w", "--worktree", "--attachment",
	}
	// elsewhereFlags put the conversation where ca does not look: in another home,
	// or on another machine.
	elsewhereFlags = []string{"--config-dir", "--cloud", "--relay", "--environment-id", "--environment-host", "--ahp", "--ahp-host", "--managed-server"}
	// textFlags take free text, which may itself start with a dash.
	textFlags = []string{"-p", "--prompt", "-i", "--interactive", "-n", "--name"}
	// singleFlags take one value, so a second replaces the first.
	singleFlags = []string{"--model", "--agent", "--mode", "--log-level", "--log-dir", "--reasoning-effort", "--context"}
)

// ParseFlags groups each option with the words that follow it.
func ParseFlags(args []string) Flags {
	var flags Flags
	start := 0
	for i := 1; i <= len(args); i++ {
		isText := i == start+1 && slices.Contains(textFlags, args[start])
		if i == len(args) || strings.HasPrefix(args[i], "-") && !isText {
			flags, start = append(flags, args[start:i:i]), i
		}
	}
	return flags
}

// split returns an option's name and values, however they were spelled.
func split(flag []string) (name string, values []string) {
	name, value, joined := strings.Cut(flag[0], "=")
	if name == "--yolo" {
		// /restart rewrites --allow-all to this synonym.
		name = "--allow-all"
	}
	if joined {
		return name, append([]string{value}, flag[1:]...)
	}
	return name, flag[1:]
}

func named(flag []string, names []string) bool {
	name, _, _ := strings.Cut(flag[0], "=")
	return slices.Contains(names, name)
}

// has reports whether any of the options is present.
func (f Flags) has(names ...string) bool {
	return slices.ContainsFunc(f, func(flag []string) bool { return named(flag, names) })
}

// value returns the value of the last of the options given, or "".
func (f Flags) value(names ...string) string {
	for _, flag := range slices.Backward(f) {
		if named(flag, names) {
			if _, values := split(flag); len(values) > 0 {
				return values[0]
			}
		}
	}
	return ""
}

// Args flattens the options again.
func (f Flags) Args() []string { return slices.Concat(f...) }

func (f Flags) without(names ...string) Flags {
	return slices.DeleteFunc(slices.Clone(f), func(flag []string) bool { return named(flag, names) })
}

// portable returns the options that a replacement process should get.
func (f Flags) portable() Flags { return f.without(onceFlags...).minus(Flags{{"--log-level=info"}}) }

// minus returns the options that other lacks.
func (f Flags) minus(other Flags) Flags {
	return slices.DeleteFunc(slices.Clone(f), func(flag []string) bool {
		name, values := split(flag)
		return slices.ContainsFunc(other, func(o []string) bool {
			otherName, otherValues := split(o)
			return name == otherName && slices.Equal(values, otherValues)
		})
	})
}

// Plus returns the options of both, with other's winning.
func (f Flags) Plus(other Flags) Flags {
	for _, name := range singleFlags {
		if other.has(name) {
			f = f.without(name)
		}
	}
	return slices.Concat(f, other.minus(f))
}

// CheckExtra refuses arguments that a config file may not hold.
func CheckExtra(args []string) error {
	for _, flag := range ParseFlags(args) {
		switch {
		case !strings.HasPrefix(flag[0], "-"):
			return fmt.Errorf("%q is not a Copilot option; options start with a dash", flag[0])
		case strings.Contains(strings.SplitN(flag[0], "=", 2)[0], " "):
			return fmt.Errorf("%q holds a space; give the option and its value as two items", flag[0])
		case named(flag, onceFlags), named(flag, batchFlags):
			return fmt.Errorf("%s cannot be passed to Copilot, because ca chooses the session, folder and mode; remove it", flag[0])
		}
	}
	return nil
}

// checkStart refuses all the arguments that would defeat supervision. It is
// stricter than CheckExtra, since a stored config must still open.
func checkStart(args []string) error {
	for _, flag := range ParseFlags(args) {
		name, _, _ := strings.Cut(flag[0], "=")
		switch {
		case name == "--config-dir":
			return fmt.Errorf("%s cannot be passed to Copilot, because ca would not find its sessions; set COPILOT_HOME instead", name)
		case named(flag, elsewhereFlags):
			return fmt.Errorf("%s cannot be passed to Copilot, because ca supervises only a session on this machine; remove it", name)
		}
		// Short options can be run together, and joined to a value: -C/tmp.
		if short, isOption := strings.CutPrefix(name, "-"); isOption && !strings.HasPrefix(short, "-") {
			for _, letter := range short {
				if err := CheckExtra([]string{"-" + string(letter)}); err != nil {
					return err
				}
			}
		}
	}
	return CheckExtra(args)
}
