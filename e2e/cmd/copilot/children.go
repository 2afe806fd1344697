package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

func markers(session string) []string {
	return append(os.Environ(), "COPILOT_AGENT_SESSION_ID="+session, fmt.Sprint("COPILOT_LOADER_PID=", os.Getpid()))
}

// server is an MCP server: a child in Copilot's own process group.
type server struct {
	*exec.Cmd
	input io.Closer
}

func (c *copilot) startServers(session string) {
	var config struct {
		Servers map[string]struct {
			Command string
			Args    []string
		} `json:"mcpServers"`
	}
	text, _ := os.ReadFile(c.home + "/mcp-config.json")
	_ = json.Unmarshal(text, &config)
	for _, s := range config.Servers {
		cmd := exec.Command(s.Command, s.Args...)
		cmd.Env = markers(session)
		input, err := cmd.StdinPipe()
		must(err)
		must(cmd.Start())
		c.servers = append(c.servers, &server{cmd, input})
	}
}

func (c *copilot) stopServers() {
	for _, s := range c.servers {
		_ = s.input.Close()
		_ = s.Process.Kill()
		_ = s.Wait()
	}
}

// askRestart is how a child asks the parent that waits for it for another.
const askRestart = 75

func (c *copilot) restartFile(pid int) string { return fmt.Sprintf("%s/restart/%d.json", c.home, pid) }

type restartRequest struct {
	Args []string `json:"argv"`
}

// restart leaves this process waiting above a child on the session shown.
func (c *copilot) restart() {
	var request restartRequest
	for i := 0; i < len(c.args); i++ {
		switch arg := c.args[i]; {
		case slices.Contains([]string{"-C", "-i", "--session-id"}, arg):
			i++
		case arg == "--allow-all":
			request.Args = append(request.Args, "--yolo")
		case !strings.HasPrefix(arg, "--session-id="):
			request.Args = append(request.Args, arg)
		}
	}
	if c.all && !slices.Contains(request.Args, "--yolo") {
		request.Args = append(request.Args, "--yolo")
	}
	request.Args = append(request.Args, "--session-id", c.current().id)
	c.shutDown()
	if os.Getenv("COPILOT_LOADER_PID") == strconv.Itoa(os.Getppid()) {
		text, _ := json.Marshal(request)
		must(os.MkdirAll(c.home+"/restart", 0o700))
		must(os.WriteFile(c.restartFile(os.Getppid()), text, 0o600))
		os.Exit(askRestart)
	}
	for {
		if status := c.runChild(request.Args); status != askRestart {
			os.Exit(status)
		}
		text, err := os.ReadFile(c.restartFile(os.Getpid()))
		must(err)
		must(json.Unmarshal(text, &request))
		must(os.Remove(c.restartFile(os.Getpid())))
	}
}

// runChild passes signals on, which is why SIGTERM to the parent is fatal.
func (c *copilot) runChild(args []string) int {
	child := exec.Command(os.Args[0], args...)
	child.Env = append(os.Environ(), fmt.Sprint("COPILOT_LOADER_PID=", os.Getpid()), "COPILOT_RESTART_BOOTSTRAP=1")
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	must(child.Start())
	done := make(chan error)
	go func() { done <- child.Wait() }()
	for {
		select {
		case sig := <-c.signals:
			if sig == syscall.SIGTERM || sig == syscall.SIGHUP {
				_ = child.Process.Signal(sig)
			}
		case <-done:
			return child.ProcessState.ExitCode() & 0xff
		}
	}
}
