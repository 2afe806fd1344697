package configs

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"ca/internal/advice"
	"ca/internal/files"
	"ca/internal/names"
	"ca/internal/program/registry"
	"ca/internal/render"
)

// file is config.toml. A nil field is one that the file does not set.
type file struct {
	common
	WorkspaceBase *string                `toml:"workspace_base"`
	DirPrefix     *string                `toml:"dir_prefix"`
	TmuxSocket    *string                `toml:"tmux_socket"`
	SessionWarnMB *int                   `toml:"session_warn_mb"`
	MemoryWarnMB  *int                   `toml:"memory_warn_mb"`
	TaskTimeout   *int                   `toml:"task_wait_timeout_seconds"`
	Mailbox       *bool                  `toml:"mailbox"`
	Programs      map[string]programFile `toml:"programs"`
	Machines      map[string]machineFile `toml:"machines"`
	Agents        map[string]agentFile   `toml:"agents"`
}

type agentFile struct {
	common
	Dir        *string `toml:"dir"`
	MayApprove *bool   `toml:"may_approve"`
}

// common is what an agent's table may override or add to.
type common struct {
	Program    *string           `toml:"program"`
	CopilotBin *string           `toml:"copilot_bin"`
	Args       []string          `toml:"args"`
	AllowAll   *bool             `toml:"allow_all"`
	Remote     *bool             `toml:"remote"`
	SleepAfter *anyText          `toml:"sleep_after"`
	Env        map[string]string `toml:"env"`
	Hooks      hooks             `toml:"hooks,omitempty"`
}

// anyText is a value that may be written as a string, a number or a switch.
type anyText string

func (t *anyText) UnmarshalText(text []byte) error {
	*t = anyText(text)
	return nil
}

type hooks struct {
	OnCreate  string `toml:"on_create,omitempty"`
	OnStart   string `toml:"on_start,omitempty"`
	OnAttach  string `toml:"on_attach,omitempty"`
	OnWaiting string `toml:"on_waiting,omitempty"`
	OnIdle    string `toml:"on_idle,omitempty"`
	OnCrash   string `toml:"on_crash,omitempty"`
}

func (h hooks) byName() map[string]string {
	all := valuesOf(h)
	maps.DeleteFunc(all, func(_, command string) bool { return strings.TrimSpace(command) == "" })
	return all
}

// valuesOf returns the keys that a table sets, with their values as text. It leaves out the tables in it.
func valuesOf(table any) map[string]string {
	values := map[string]string{}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(table)) {
		switch value := reflect.ValueOf(table).FieldByIndex(field.Index); {
		case value.Kind() == reflect.Struct || value.Kind() == reflect.Map || value.IsZero():
		case value.Kind() == reflect.Slice:
			values[keyIn(field)] = render.Shell(value.Interface().([]string)...)
		default:
			values[keyIn(field)] = fmt.Sprint(reflect.Indirect(value))
		}
	}
	return values
}

// values returns what the file gives for each of the keys.
func (f file) values() map[string]string {
	values := map[string]string{}
	for _, kind := range registry.Kinds() {
		for field, value := range valuesOf(f.of(kind)) {
			values[keyOf(kind, field)] = value
		}
	}
	maps.Copy(values, valuesOf(f))
	if f.Args != nil {
		// Copilot's args may be at the top of the file as well as in its table.
		values["args"] = render.Shell(slices.Concat(f.Args, f.of(registry.Default).Args)...)
	}
	return values
}

func readFile(path string, required bool) (file, error) {
	data, err := files.Read(path, maxSize)
	if files.Missing(err) && !required {
		return file{}, nil
	}
	if err != nil {
		return file{}, advice.Errorf("cannot read the config: %w; mend it, or write one with %s", err, advice.CA("config", "init"))
	}
	f, err := parseFile(files.Text(data))
	if err != nil {
		return file{}, fmt.Errorf("%s %w", path, err)
	}
	return f, nil
}

func parseFile(text string) (file, error) {
	var f file
	meta, err := toml.Decode(text, &f)
	if repeat := explainRepeat(text, err); repeat != nil {
		return f, repeat
	}
	if err != nil {
		return f, fmt.Errorf("%s; mend that line", strings.TrimPrefix(err.Error(), "toml: "))
	}
	if unknown := meta.Undecoded(); len(unknown) > 0 {
		return f, fmt.Errorf("line %d: unknown key %q; %s", lineOf(text, unknown[0]), unknown[0].String(), adviceFor(unknown[0]))
	}
	for _, key := range meta.Keys() {
		// The decoder lets a plain value stand for an empty table.
		atTop := len(key) == 1 || len(key) == 3 && strings.EqualFold(key[0], "agents")
		isTableName := slices.Contains([]string{"env", "agents", "programs", "machines"}, strings.ToLower(key[len(key)-1]))
		if atTop && isTableName && meta.Type(key...) != "Hash" {
			return f, fmt.Errorf("line %d: %s must be a table; write it as [%[2]s]", lineOf(text, key), key)
		}
	}
	return f, checkOnce(text, meta.Keys())
}

// adviceFor names the known key nearest to an unknown one.
func adviceFor(key toml.Key) string {
	table, word := reflect.TypeFor[file](), key[len(key)-1]
	switch {
	case len(key) > 1 && strings.EqualFold(key[len(key)-2], "hooks"):
		table = reflect.TypeFor[hooks]()
	case len(key) > 2 && strings.EqualFold(key[0], "programs"):
		table = reflect.TypeFor[programFile]()
	case len(key) > 2 && strings.EqualFold(key[0], "machines"):
		table = reflect.TypeFor[machineFile]()
	case len(key) > 2:
		table = reflect.TypeFor[agentFile]()
	}
	if len(key) == 1 && slices.Contains(keysOf(reflect.TypeFor[agentFile]()), word) {
		return "it belongs in an agent's own table, [agents.<name>]"
	}
	if len(key) > 1 && slices.Contains(keysOf(reflect.TypeFor[file]()), word) {
		return "move it above the first [table]"
	}
	return fmt.Sprintf("did you mean %q?", names.Nearest(word, keysOf(table)))
}

func keyIn(field reflect.StructField) string {
	return strings.TrimSuffix(field.Tag.Get("toml"), ",omitempty")
}

func keysOf(table reflect.Type) []string {
	var known []string
	for _, field := range reflect.VisibleFields(table) {
		if name := keyIn(field); name != "" {
			known = append(known, name)
		}
	}
	return known
}

// refusal fails to decode, which is the only way to make the decoder tell
// where a key is.
type refusal struct{}

func (*refusal) UnmarshalTOML(any) error { return errors.New("refused") }

func lineOf(text string, key toml.Key) int {
	var value toml.Primitive
	var table map[string]toml.Primitive
	meta, _ := toml.Decode(text, &table)
	for _, part := range key {
		value, table = table[part], nil
		_ = meta.PrimitiveDecode(value, &table)
	}
	var where toml.ParseError
	errors.As(meta.PrimitiveDecode(value, &refusal{}), &where)
	return where.Position.Line
}

// list visits the tables, which only config.toml can set.
func (c common) list(prefix string, add func(key, value string)) {
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		add(prefix+"env."+name, "(set)")
	}
	commands := c.Hooks.byName()
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		add(prefix+"hooks."+name, commands[name])
	}
}

func (a agentFile) list(prefix string, add func(key, value string)) {
	values := valuesOf(a)
	for _, key := range []string{"dir", programKey, "copilot_bin", "args", allowAllKey, "may_approve", remoteKey, sleepKey} {
		if value, isSet := values[key]; isSet {
			add(prefix+key, value)
		}
	}
	a.common.list(prefix, add)
}

// A key may be given only once. The decoder ignores capitals, and would take either of two spellings.

func errTwice(first, second toml.Key, firstLine, secondLine int) error {
	spelling := ""
	if !slices.Equal(first, second) {
		spelling = " as " + first.String()
	}
	return fmt.Errorf("line %d: %s is given twice, first on line %d%s; remove one of them",
		secondLine, second, firstLine, spelling)
}

// plainKey returns the one spelling of a key. The names of agents and variables keep their capitals.
func plainKey(key toml.Key) string {
	plain := slices.Clone(key)
	for i, part := range key {
		isAgent := i == 1 && plain[0] == "agents"
		isVariable := i > 0 && plain[i-1] == "env" && (i == 1 || i == 3)
		if !isAgent && !isVariable {
			plain[i] = strings.ToLower(strings.TrimSpace(part))
		}
	}
	if slices.Equal(plain, toml.Key{"programs", "copilot", "bin"}) {
		return "copilot_bin"
	}
	return plain.String()
}

// checkOnce fails for a key or a table that the text spells in two ways.
func checkOnce(text string, keys []toml.Key) error {
	// first gives, for each key and each table above one, the first key that has spelled it.
	first := map[string]toml.Key{}
	for _, key := range keys {
		// The deepest match says the most.
		for depth := len(key); depth > 0; depth-- {
			plain := plainKey(key[:depth])
			earlier, isSeen := first[plain]
			if !isSeen {
				first[plain] = key
			} else if spelled := earlier[:min(depth, len(earlier))]; !slices.Equal(spelled, key[:depth]) {
				if plain == "copilot_bin" {
					spelled = earlier
				}
				return errTwice(spelled, key[:depth], lineOf(text, earlier), lineOf(text, key))
			}
		}
	}
	return nil
}

// explainRepeat adds the first line to the decoder's error for a key that is spelled alike twice.
// It returns nil for any other error.
func explainRepeat(text string, err error) error {
	repeat, isParseError := errors.AsType[toml.ParseError](err)
	if !isParseError || !strings.Contains(repeat.Message, "already") {
		return nil
	}
	// The decoder may stop at the end of a value of several lines.
	lines := strings.SplitAfter(text, "\n")
	for end := min(repeat.Position.Line, len(lines)) - 1; end > 0 && end > repeat.Position.Line-1000; end-- {
		before := strings.Join(lines[:end], "")
		meta, err := toml.Decode(before, &struct{}{})
		if err != nil {
			continue
		}
		for _, key := range meta.Keys() {
			if strings.Contains(repeat.Message, "'"+key.String()+"'") {
				return errTwice(key, key, lineOf(before, key), end+1)
			}
		}
		break
	}
	return nil
}
