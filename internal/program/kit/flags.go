package kit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Flags is a command line split into options, each with the words that follow it.
type Flags [][]string

// Syntax is what must be known of a program's options in order to take them apart.
type Syntax struct {
	// Text are those that take free text, which may itself start with a dash.
	Text []string
	// Synonyms gives the usual name of an option that has another.
	Synonyms map[string]string
	// Switches take no word, Lists take any number, and any other option takes one. Only Split needs
	// these, for a command line that may also have a prompt or a subcommand.
	Switches, Lists []string
}

// Parse groups each option with the words that follow it.
func (s Syntax) Parse(args []string) Flags {
	var flags Flags
	start := 0
	for i := 1; i <= len(args); i++ {
		isText := i == start+1 && slices.Contains(s.Text, args[start])
		if i == len(args) || strings.HasPrefix(args[i], "-") && !isText {
			flags, start = append(flags, args[start:i:i]), i
		}
	}
	return flags
}

// usual returns an option's usual name, and its values. A short one may be joined to its value.
func (s Syntax) usual(flag []string) (name string, values []string) {
	name, values = split(flag)
	if word := flag[0]; len(word) > 2 && word[0] == '-' && word[1] != '-' {
		name, values = word[:2], append([]string{strings.TrimPrefix(word[2:], "=")}, flag[1:]...)
	}
	return cmp.Or(s.Synonyms[name], name), values
}

// Minus returns the options that other lacks, however they were spelled.
func (s Syntax) Minus(f, other Flags) Flags {
	return slices.DeleteFunc(slices.Clone(f), func(flag []string) bool {
		name, values := s.usual(flag)
		return slices.ContainsFunc(other, func(o []string) bool {
			otherName, otherValues := s.usual(o)
			return name == otherName && slices.Equal(values, otherValues)
		})
	})
}

// Check refuses words that are no options, and the options that are given.
func (s Syntax) Check(args []string, programName string, refused ...[]string) error {
	for _, flag := range s.Parse(args) {
		switch name, _ := split(flag); {
		case !strings.HasPrefix(name, "-"):
			return fmt.Errorf("%q is not a %s option; options start with a dash", flag[0], programName)
		case strings.Contains(name, " "):
			return fmt.Errorf("%q holds a space; give the option and its value as two items", flag[0])
		case slices.Contains(slices.Concat(refused...), name):
			return fmt.Errorf("%s cannot be passed to %s, because ca chooses the session, folder and mode; remove it", flag[0], programName)
		}
	}
	return nil
}

// ShortOptions returns each letter of the short options by itself, since those can be run
// together and joined to a value: -C/tmp.
func (f Flags) ShortOptions() (options []string) {
	for _, flag := range f {
		name, _ := split(flag)
		if short, isOption := strings.CutPrefix(name, "-"); isOption && !strings.HasPrefix(short, "-") {
			for _, letter := range short {
				options = append(options, "-"+string(letter))
			}
		}
	}
	return options
}

// split returns an option's name and values.
func split(flag []string) (name string, values []string) {
	name, value, joined := strings.Cut(flag[0], "=")
	if joined {
		return name, append([]string{value}, flag[1:]...)
	}
	return name, flag[1:]
}

func named(flag, names []string) bool {
	name, _, _ := strings.Cut(flag[0], "=")
	return slices.Contains(names, name)
}

// Has reports whether any of the options is present.
func (f Flags) Has(names ...string) bool {
	return slices.ContainsFunc(f, func(flag []string) bool { return named(flag, names) })
}

// Value returns the value of the last of the options given, or "".
func (f Flags) Value(names ...string) string {
	for _, flag := range slices.Backward(f) {
		if _, values := split(flag); named(flag, names) && len(values) > 0 {
			return values[0]
		}
	}
	return ""
}

// Args flattens the options again.
func (f Flags) Args() []string { return slices.Concat(f...) }

// Without returns the other options.
func (f Flags) Without(names ...string) Flags {
	return slices.DeleteFunc(slices.Clone(f), func(flag []string) bool { return named(flag, names) })
}

// Split is Parse, but takes out the words that belong to no option.
func (s Syntax) Split(args []string) (options Flags, words []string) {
	f := s.Parse(args)
	for i, flag := range f {
		own := 2
		switch {
		case flag[0] == "--":
			return options, append(words, f[i:].Args()[1:]...)
		case !strings.HasPrefix(flag[0], "-"):
			own = 0
		case named(flag, s.Switches) || strings.Contains(flag[0], "="):
			own = 1
		case named(flag, s.Lists):
			own = len(flag)
		}
		own = min(own, len(flag))
		if own > 0 {
			options = append(options, flag[:own])
		}
		words = append(words, flag[own:]...)
	}
	return options, words
}

// CheckStart is Check for a program that would take a stray word for a prompt, at every start.
func (s Syntax) CheckStart(args []string, programName string, refused ...[]string) error {
	short := s.Parse(args).ShortOptions()
	if err := cmp.Or(s.Check(args, programName, refused...), s.Check(short, programName, refused...)); err != nil {
		return err
	}
	if _, words := s.Split(args); len(words) > 0 {
		return fmt.Errorf("%q belongs to no option of %s; give a prompt with `ca send`", words[0], programName)
	}
	return nil
}
