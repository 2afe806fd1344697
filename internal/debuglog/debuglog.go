// Package debuglog records what ca observed and decided, for finding out
// afterwards why it acted as it did. Callers give it no prompt, screen text or
// environment, so that the file can be attached to a bug report.
package debuglog

import (
	"fmt"
	"os"
	"sync"
	"time"

	"ca/internal/environ"
	"ca/internal/files"
	"ca/internal/render"
)

// maxSize is when the file is rotated. One earlier file is kept.
const maxSize = 4 << 20

// Log is the debug log of one state folder. A nil Log writes nothing.
type Log struct {
	path    string
	verbose bool

	mu sync.Mutex
	// last is the latest line on each subject. ca polls, so most would repeat.
	last map[string]string
}

// Variable asks for a verbose log.
const Variable = "CA_DEBUG"

// Wanted reports whether an environment asks for a verbose log.
func Wanted(env environ.List) bool {
	value := env.Get(Variable)
	return value != "" && value != "0" && value != "false"
}

// In returns the log of a state folder. Unless it is verbose it takes only errors.
func In(dir string, verbose bool) *Log {
	return &Log{path: dir + "/debug.log", verbose: verbose, last: map[string]string{}}
}

// Verbose reports whether notes are written, for one that is costly to word.
func (l *Log) Verbose() bool { return l != nil && l.verbose }

// Note records an observation or a decision about an agent, unless the last
// note on that subject said the same.
func (l *Log) Note(agent, subject, format string, args ...any) {
	if l.Verbose() {
		l.write(agent, subject, fmt.Sprintf(format, args...))
	}
}

// Error records an error that nobody is there to be shown. A nil error ends a
// run of repeats.
func (l *Log) Error(agent, doing string, err error) {
	text := ""
	if err != nil {
		text = err.Error()
	}
	if l != nil {
		l.write(agent, "error "+doing, text)
	}
}

func (l *Log) write(agent, subject, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	key := agent + " " + subject
	repeated := l.last[key] == text
	l.last[key] = text
	if repeated || text == "" {
		return
	}
	now := time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
	line := fmt.Appendf(nil, "%s pid %d %s: %s", now, os.Getpid(), key, render.Line(text))
	// There is nowhere left to report a failure to.
	_ = files.Append(l.path, line, maxSize)
}
