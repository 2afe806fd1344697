package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
)

func stamp() string { return time.Now().UTC().Format("2006-01-02T15:04:05.000Z") }

func (c *copilot) openLog(path string) {
	must(os.MkdirAll(c.home+"/logs", 0o700))
	var err error
	c.log, err = os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(err)
}

func (c *copilot) logf(format, id string) {
	if level := c.flag("--log-level"); level != "error" && level != "none" {
		// Copilot makes a log that was cleaned away again, under the same name.
		if _, err := os.Stat(c.log.Name()); err != nil {
			_ = c.log.Close()
			c.openLog(c.log.Name())
		}
		_, _ = fmt.Fprintf(c.log, "%s [INFO] "+format+"\n", stamp(), id)
	}
}

// listSessions keeps the file from which Copilot restores the sessions that its user did not close.
func (c *copilot) listSessions(areOpen bool) {
	f, err := os.OpenFile(c.home+"/open-sessions-state.json", os.O_CREATE|os.O_RDWR, 0o600)
	must(err)
	defer f.Close()
	must(syscall.Flock(int(f.Fd()), syscall.LOCK_EX))
	list := map[string]map[string]string{}
	_ = json.NewDecoder(f).Decode(&list)
	for _, s := range c.open {
		list[s.id] = map[string]string{"openedAt": stamp()}
		if !areOpen {
			delete(list, s.id)
		}
	}
	text, _ := json.Marshal(list)
	_ = f.Truncate(0)
	_, _ = f.WriteAt(text, 0)
}

type session struct {
	id, dir string
	// hold is nil until the session is locked.
	hold *os.File
	// written is true once this process has begun its part of the event log.
	written bool
	// owesAllowAll is true if that is to say that allow-all is on.
	owesAllowAll bool
	// stash is a draft that was put aside.
	stash string
}

type event struct {
	Type string `json:"type"`
	Data data   `json:"data"`
	ID   string `json:"id"`
	Time string `json:"timestamp"`
	// Subagent is empty in the main conversation.
	Subagent string `json:"agentId,omitempty"`
}

type data struct {
	Content  string     `json:"content,omitempty"`
	Message  string     `json:"message,omitempty"`
	Requests []toolCall `json:"toolRequests,omitempty"`
	Tool     string     `json:"toolName,omitempty"`
	Call     string     `json:"toolCallId,omitempty"`
	Request  string     `json:"requestId,omitempty"`
	Cwd      string     `json:"cwd,omitempty"`
	Context  *data      `json:"context,omitempty"`

	Arguments json.RawMessage `json:"arguments,omitempty"`
	Prompt    *data           `json:"promptRequest,omitempty"`
	Result    *data           `json:"result,omitempty"`
	Kind      string          `json:"kind,omitempty"`
	Command   string          `json:"fullCommandText,omitempty"`

	AllowAll      bool   `json:"allowAllPermissions,omitempty"`
	Mode          string `json:"agentMode,omitempty"`
	Source        string `json:"source,omitempty"`
	Continuation  bool   `json:"isAutopilotContinuation,omitempty"`
	Summary       string `json:"summary,omitempty"`
	ExecutionMode string `json:"executionMode,omitempty"`
}

func openSession(home, id string) (*session, error) {
	s := &session{id: id, dir: home + "/session-state/" + id}
	if _, err := os.Stat(s.dir); err != nil {
		must(os.MkdirAll(s.dir, 0o700))
		s.describe("")
		s.lock()
	}
	var err error
	s.read(func(e event) bool {
		if e.Type != "session.start" {
			err = fmt.Errorf("Session '%s' was found but could not be loaded", id) //nolint:staticcheck // Copilot's words.
		}
		return false
	})
	return s, err
}

func (s *session) read(visit func(event) bool) {
	f, err := os.Open(s.dir + "/events.jsonl")
	if err != nil {
		return
	}
	defer f.Close()
	lines := bufio.NewScanner(f)
	for lines.Buffer(nil, 16<<20); lines.Scan(); {
		var e event
		if _ = json.Unmarshal(lines.Bytes(), &e); !visit(e) {
			return
		}
	}
}

func (s *session) describe(title string) {
	cwd, _ := syscall.Getwd()
	text := fmt.Sprintf("id: %s\ncwd: %q\nclient_name: github/cli\nname: %.60q\nsummary_count: 0\nupdated_at: %s\n", s.id, cwd, title, stamp())
	must(os.WriteFile(s.dir+"/workspace.yaml", []byte(text), 0o600))
}

func (s *session) lockPath(suffix string) string {
	return fmt.Sprintf("%s/inuse.%d.%s", s.dir, os.Getpid(), suffix)
}

// lock is not called for a resumed session until its first prompt.
func (s *session) lock() {
	if s.hold != nil {
		return
	}
	var err error
	s.hold, err = os.Create(s.lockPath("hold"))
	must(err)
	must(syscall.Flock(int(s.hold.Fd()), syscall.LOCK_EX))
	must(os.WriteFile(s.lockPath("lock"), fmt.Appendln(nil, os.Getpid()), 0o600))
}

func (s *session) close() {
	if s.hold != nil {
		s.emit("session.shutdown", data{})
		_ = os.Remove(s.lockPath("lock"))
		_ = os.Remove(s.lockPath("hold"))
		_ = s.hold.Close()
	}
}

func (s *session) emit(kind string, d data) { s.emitAs("", kind, d) }

func (s *session) emitAs(subagent, kind string, d data) {
	path := s.dir + "/events.jsonl"
	if !s.written {
		if kind == "session.shutdown" {
			return
		}
		s.written = true
		opening := "session.resume"
		if info, err := os.Stat(path); err != nil || info.Size() == 0 {
			opening = "session.start"
		}
		cwd, _ := syscall.Getwd()
		s.emit(opening, data{Context: &data{Cwd: cwd}})
		if s.owesAllowAll {
			s.emit(permissionsChanged, data{AllowAll: true})
		}
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(err)
	defer f.Close()
	must(json.NewEncoder(f).Encode(event{kind, d, uuid.NewString(), stamp(), subagent}))
}

// request returns the conversation to give the model for a logged prompt. To stay light,
// it leaves out a long one that the prompt does not ask for.
func (s *session) request(prompt string) (messages []message) {
	const long = 1 << 20
	if info, err := os.Stat(s.dir + "/events.jsonl"); (err != nil || info.Size() > long) && !strings.Contains(prompt, "[history]") {
		return []message{{Role: "user", Content: prompt}}
	}
	s.read(func(e event) bool {
		if e.Type == "user.message" && e.Subagent == "" {
			messages = append(messages, message{Role: "user", Content: e.Data.Content})
		}
		return true
	})
	return messages
}
