package configs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"ca/internal/environ"
	"ca/internal/files"
)

// legacy is the shell launcher's config. It is parsed, never executed.
type legacy struct {
	values   map[string]assignment
	warnings []string
}

type assignment struct {
	value string
	// line is where it is, and from and to are the value's place in the text.
	line, from, to uint
	// err is set if only running the file could tell the value.
	err error
}

func readLegacy(path string, env environ.List) (legacy, error) {
	data, err := files.Read(path, maxSize)
	if files.Missing(err) {
		return legacy{}, nil
	}
	if err != nil {
		return legacy{}, fmt.Errorf("cannot read the shell launcher's config: %w; mend or remove it", err)
	}
	return parseLegacy(path, files.Text(data), env)
}

func parseLegacy(path, text string, env environ.List) (legacy, error) {
	// Blanks of the same length keep every offset true to the file.
	text = strings.NewReplacer("\r\n", " \n", "\r", "\n").Replace(text)
	script, err := syntax.NewParser().Parse(strings.NewReader(text), path)
	if err != nil {
		return legacy{}, fmt.Errorf("%w; mend that line", err)
	}
	l := legacy{values: map[string]assignment{}}
	for _, stmt := range script.Stmts {
		if assigns, plain := assignments(stmt); plain {
			for _, a := range assigns {
				l.assign(a, env)
			}
			continue
		}
		line := stmt.Pos().Line()
		l.warnings = append(l.warnings, fmt.Sprintf("%s line %d is not a plain NAME=value, and was skipped", path, line))
		// Skipping a line that sets one of the launcher's names, under an if
		// or with spaces around its =, could put an agent in the wrong folder.
		skipped := text[stmt.Pos().Offset():stmt.End().Offset()]
		words := strings.FieldsFunc(skipped, func(r rune) bool { return strings.ContainsRune(" \t\n=;:{", r) })
		for _, k := range keys() {
			for _, name := range k.legacy {
				if slices.Contains(words, name) {
					l.values[name] = assignment{line: line, err: errNotPlain}
				}
			}
		}
	}
	return l, nil
}

var errNotPlain = errors.New("ca reads this file without running it; write the line as a plain NAME=value, or set the key in config.toml")

// assignments returns what a statement assigns, if that is all that it does.
func assignments(stmt *syntax.Stmt) ([]*syntax.Assign, bool) {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return cmd.Assigns, len(cmd.Args) == 0
	case *syntax.DeclClause:
		return cmd.Args, true
	}
	return nil, false
}

func (l legacy) assign(a *syntax.Assign, env environ.List) {
	if a.Naked || a.Name == nil {
		return
	}
	next := assignment{line: a.Pos().Line()}
	lookup := func(name string) string {
		if earlier, ok := l.values[name]; ok {
			next.err = errors.Join(next.err, earlier.err)
			return earlier.value
		}
		return env.Get(name)
	}
	if a.Value != nil {
		next.from, next.to = a.Value.Pos().Offset(), a.Value.End().Offset()
		// With no handler for them, command substitutions are errors.
		value, err := expand.Literal(&expand.Config{
			Env:       expand.FuncEnviron(lookup),
			ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", errNotPlain },
		}, unescaped(a.Value))
		next.value, next.err = value, errors.Join(next.err, err)
	}
	if next.err != nil || a.Array != nil || a.Append {
		next.err = errNotPlain
	}
	// Shells tell cases apart, but someone who typed allow_all meant ALLOW_ALL.
	l.values[a.Name.Value] = next
	if upper := strings.ToUpper(a.Name.Value); l.values[upper].line == 0 && upper != "HOME" && upper != "PATH" {
		l.values[upper] = next
	}
}

// unescaped removes unquoted backslashes, as in My\ Drive, which
// expand.Literal leaves in.
func unescaped(word *syntax.Word) *syntax.Word {
	plain := &syntax.Word{}
	for _, part := range word.Parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			plain.Parts = append(plain.Parts, part)
			continue
		}
		for rest := lit.Value; rest != ""; {
			before, after, _ := strings.Cut(rest, `\`)
			n := min(len(after), 1)
			plain.Parts = append(plain.Parts, &syntax.Lit{Value: before}, &syntax.SglQuoted{Value: after[:n]})
			rest = after[n:]
		}
		if n := len(plain.Parts); n > 0 && !strings.Contains(lit.Value, `\`) {
			plain.Parts = plain.Parts[:n-1]
		}
	}
	return plain
}
