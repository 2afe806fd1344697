// Command copilot is a light stand-in for the GitHub Copilot CLI 1.0.102. It
// writes the same files, draws the same frame and stacks in the same way, and
// the end-to-end tests run against both to keep that true. It shares no code
// with ca, so that one mistake cannot hide another.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
)

type copilot struct {
	home    string
	args    []string
	log     *os.File
	signals chan os.Signal
	permissions

	// open are the sessions, and the last is on screen.
	open    []*session
	servers []*server
	ui
}

// As in Copilot, the main thread is the one that takes keys and draws.
func init() { runtime.LockOSThread() }

func main() {
	c := &copilot{home: os.Getenv("COPILOT_HOME"), args: os.Args[1:], signals: make(chan os.Signal, 8)}
	if c.home == "" {
		c.home = os.Getenv("HOME") + "/.copilot"
	}
	if slices.Contains(c.args, "--version") {
		fmt.Printf("GitHub Copilot CLI %s.\n", version())
		return
	}
	if slices.Contains(c.args, "--no-such-flag") {
		must(errors.New("unknown option '--no-such-flag'"))
	}
	signal.Notify(c.signals, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGCONT, syscall.SIGTSTP)
	// A write to the terminal from the background must fail, not stop it.
	signal.Ignore(syscall.SIGTTIN, syscall.SIGTTOU)
	if dir := c.flag("-C"); dir != "" {
		must(os.Chdir(dir))
	}
	c.openLog(fmt.Sprintf("%s/logs/process-%d-%d.log", c.home, time.Now().UnixMilli(), os.Getpid()))
	c.logf("Starting Copilot CLI: %s", version())
	id := c.flag("--session-id")
	if id == "" {
		id = uuid.NewString()
	}
	c.show(id)
	c.takePermissions()
	if prompt := c.flag("-p"); prompt != "" {
		c.begin(prompt)
		c.answered(ask(c.current().request(prompt)))
		c.exit(0)
	}
	if life, err := time.ParseDuration(os.Getenv("STAND_IN_DIES_AFTER")); err == nil {
		time.AfterFunc(life, func() { os.Exit(1) })
	}
	c.interact()
}

func version() string { return cmp.Or(os.Getenv("STAND_IN_VERSION"), "1.0.102") }

func must(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func (c *copilot) flag(name string) string {
	for i, arg := range c.args {
		if value, ok := strings.CutPrefix(arg, name+"="); ok {
			return value
		}
		if arg == name && i+1 < len(c.args) {
			return c.args[i+1]
		}
	}
	return ""
}

func (c *copilot) current() *session { return c.open[len(c.open)-1] }

// show brings a session on screen, and leaves the others open.
func (c *copilot) show(id string) {
	s, err := openSession(c.home, id)
	if err != nil {
		c.leaveScreen()
		must(err)
	}
	if len(c.open) > 0 {
		c.logf("Unregistering foreground session: %s", c.current().id)
	}
	c.open = append(c.open, s)
	c.tools = os.Getenv("COPILOT_ALLOW_ALL") == "true" || slices.Contains(c.args, "--allow-all-tools")
	c.startServers(id)
	c.listSessions(true)
	c.logf("Registering foreground session: %s", id)
}

// shutDown lets go of everything, as before an exit or a restart.
func (c *copilot) shutDown() {
	c.logf("Unregistering foreground session: %s", c.current().id)
	for _, s := range c.open {
		s.close()
	}
	c.stopServers()
	c.leaveScreen()
}

// leave is an exit that the user has asked for.
func (c *copilot) leave() {
	fmt.Print("\x1b[H\x1b[2JResume  copilot --resume=" + c.current().id)
	c.listSessions(false)
	c.exit(0)
}

func (c *copilot) exit(status int) {
	delay, _ := time.ParseDuration(os.Getenv("STAND_IN_EXIT_DELAY"))
	time.Sleep(delay)
	c.shutDown()
	os.Exit(status)
}
