package service

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"ca/internal/environ"
)

type systemd struct{ env environ.List }

func (s systemd) path(name, suffix string) string {
	dir := s.env.Get("XDG_CONFIG_HOME")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(s.env.Get("HOME"), ".config")
	}
	return filepath.Join(dir, "systemd", "user", "ca-"+name+suffix)
}

// unit returns which of a job's units is enabled.
func (systemd) unit(name string) string {
	if name == Sweep {
		return "ca-" + name + ".timer"
	}
	return "ca-" + name + ".service"
}

func (s systemd) Files(job Job) []File {
	var b strings.Builder
	fmt.Fprintf(&b, "[Unit]\nDescription=%s\n\n[Service]\nType=oneshot\nExecStart=%s\n",
		job.Description, execLine(job.Argv))
	for _, entry := range job.Env {
		fmt.Fprintf(&b, "Environment=%s\n", quote(entry))
	}
	b.WriteString("# A tmux server that this unit starts must outlive it.\nKillMode=process\n")
	if job.Every == 0 {
		return []File{{s.path(job.Name, ".service"), b.String() + "\n[Install]\nWantedBy=default.target\n"}}
	}
	timer := fmt.Sprintf("[Unit]\nDescription=%s\n\n[Timer]\nOnActiveSec=%d\nOnUnitInactiveSec=%[2]d\n"+
		"AccuracySec=5\n\n[Install]\nWantedBy=timers.target\n", job.Description, job.Every/time.Second)
	b.WriteString("# 3 means that a fault is left for the user.\nSuccessExitStatus=3\n")
	return []File{{s.path(job.Name, ".service"), b.String()}, {s.path(job.Name, ".timer"), timer}}
}

func execLine(argv []string) string {
	// systemd refuses a program whose path has a quote, a backslash or a glob,
	// and expands variables everywhere but there. An argument may be anything.
	if len(argv) > 0 && (strings.ContainsAny(argv[0], `$'"\*?[`) || strings.Contains(quote(argv[0]), `\`)) {
		argv = append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, argv...)
	}
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = strings.ReplaceAll(quote(word), "$", "$$")
	}
	return strings.Join(words, " ")
}

// quote makes text one word, with no specifier in it.
func quote(text string) string {
	var b strings.Builder
	for i := range len(text) {
		switch c := text[i]; {
		case c == '%':
			b.WriteString("%%")
		case c == '"' || c == '\\':
			b.Write([]byte{'\\', c})
		case c < ' ' || c == 0x7f || c > 0x7f && !utf8.ValidString(text):
			fmt.Fprintf(&b, `\x%02x`, c)
		default:
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

func (s systemd) ctl(ctx context.Context, args ...string) (string, error) {
	return run(ctx, s.env, "systemctl", append([]string{"--user"}, args...)...)
}

func (s systemd) enable(ctx context.Context, job Job) error {
	_, err := s.ctl(ctx, "daemon-reload")
	if err == nil {
		_, err = s.ctl(ctx, "enable", s.unit(job.Name))
	}
	if err == nil && job.Every > 0 {
		// A restart also takes up a changed interval.
		_, err = s.ctl(ctx, "restart", s.unit(job.Name))
	}
	return err
}

func (s systemd) disable(ctx context.Context, name string) error {
	_, err := s.ctl(ctx, "disable", "--now", s.unit(name))
	return err
}

func (s systemd) state(ctx context.Context, name string) (string, bool) {
	query := "is-enabled"
	if name == Sweep {
		query = "is-active"
	}
	word, err := s.ctl(ctx, query, s.unit(name))
	if word == "" && err != nil {
		word = err.Error()
	}
	return word, err == nil
}

func (systemd) Advice(context.Context, string) []string {
	return []string{"user services run only while you are logged in, unless you run `loginctl enable-linger`"}
}
