package e2e

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"ca/e2e/internal/testbed"
	"ca/internal/proc"
)

// alphaID is the shell launcher's derived id for the agent alpha.
const alphaID = "21ce0a5a-d33a-5556-a805-02a96bcd4ce1"

func id(n int) string { return fmt.Sprintf("%08x-0000-4000-8000-%012x", n, n) }

func equal[V any](t *testing.T, what string, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func alive(t *testing.T, processes ...testbed.Process) {
	t.Helper()
	for _, p := range processes {
		if !p.Alive() {
			t.Fatalf("pid %d was ended: %q", p.PID, p.Argv)
		}
	}
}

// only waits until there is exactly one Copilot, and returns it.
func only(b *bed) testbed.Process {
	b.T.Helper()
	var found []testbed.Process
	b.Eventually(func() error {
		if found = b.Copilots(); len(found) != 1 {
			return fmt.Errorf("there are %d Copilots", len(found))
		}
		return nil
	})
	return found[0]
}

// one waits for a process that has the text in its argv.
func one(b *bed, text string) testbed.Process {
	b.T.Helper()
	var found []testbed.Process
	b.Until(text+" runs", func() bool { found = b.Find(text); return len(found) > 0 })
	return found[len(found)-1]
}

func kill(b *bed, processes ...testbed.Process) {
	b.T.Helper()
	for _, p := range processes {
		b.Must(p.Signal(syscall.SIGKILL))
		b.Until("it is dead", func() bool { return !p.Alive() })
	}
}

// pause keeps a pane's own process from running, until the function returned is
// called. tmux would wake it, so that is paused first.
func pause(b *bed, host testbed.Process) (resume func()) {
	b.T.Helper()
	for _, pid := range []int{host.Parent, host.PID} {
		b.Must(syscall.Kill(pid, syscall.SIGSTOP))
		b.Until("it is paused", func() bool { p, _ := proc.Lookup(pid); return p.Stopped })
	}
	return func() {
		b.Must(syscall.Kill(host.PID, syscall.SIGCONT))
		b.Must(syscall.Kill(host.Parent, syscall.SIGCONT))
	}
}

func killServer(b *bed) {
	b.T.Helper()
	b.Tmux("kill-server")
	b.Until("the agents are gone", func() bool { return len(b.Natives())+len(b.Find("__host")) == 0 })
}

// chat types a prompt as a person would, and waits for its echo.
func chat(b *bed, agent, prompt string) {
	b.T.Helper()
	b.Enter(agent, prompt)
	b.See(agent, "echo: "+prompt)
	b.Await(agent, "idle")
}

// slashNew moves the agent to a new session, and returns it.
func slashNew(b *bed, agent string) (session string) {
	b.T.Helper()
	old := b.Agents()[agent].Session
	b.Enter(agent, "/new")
	b.Until("a new session is on screen", func() bool {
		a := b.Agents()[agent]
		session = a.Session
		return session != old && session != "" && a.State == "idle"
	})
	// 1.0.102 may lose a prompt that is typed before it has said this.
	if b.Program.Name == "1.0.102" {
		b.See(agent, "Started a new session")
	}
	return session
}

// slashRestart waits until a new process is at its prompt on the same session.
func slashRestart(b *bed, agent string) {
	b.T.Helper()
	old := b.Agents()[agent]
	b.Enter(agent, "/restart")
	b.Until("the restarted Copilot is ready", func() bool {
		a := b.Agents()[agent]
		return a.PID != old.PID && a.Session == old.Session && a.State == "idle" && strings.Contains(b.Screen(agent), "/ commands")
	})
}

// drift makes the reported fault: a stack in a shell pane, whose outer Copilot
// names another session than the one on screen. It returns the latter.
func drift(b *bed, agent, first, flags string) string {
	b.T.Helper()
	b.Adoptee(agent, "SECRET=kept copilot --session-id="+first+" "+flags)
	chat(b, agent, "on the first")
	shown := slashNew(b, agent)
	chat(b, agent, "on the second")
	slashRestart(b, agent)
	return shown
}

// turn starts a turn that lasts until the model's gate of that name opens.
func turn(b *bed, agent, gate string) {
	b.T.Helper()
	b.CA("send", agent, "[gate "+gate+"]")
	b.Await(agent, "working")
}

// pastSession writes a session as Copilot would have left it.
func pastSession(b *bed, session, cwd string, summaries int, updated string) {
	b.Write(b.Session(session)+"/workspace.yaml", fmt.Sprintf("id: %s\ncwd: %q\nclient_name: github/cli\nsummary_count: %d\ncreated_at: %s\nupdated_at: %[4]s\n", session, cwd, summaries, updated))
	b.Write(b.Session(session)+"/events.jsonl", fmt.Sprintf(`{"type":"session.start","data":{"sessionId":%q},"id":"1","timestamp":%q}
{"type":"user.message","data":{"content":"earlier"},"id":"2","timestamp":%[2]q}
`, session, updated))
}

type entry struct {
	Agent, Kind, Session, Previous, State, Signal, Evidence string
	PID                                                     int
}

func entries(b *bed, text string, kinds ...string) (found []entry) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "{") || !strings.HasSuffix(line, "\n") {
			continue
		}
		if e := testbed.Decode[entry](b, line); slices.Contains(kinds, e.Kind) {
			found = append(found, e)
		}
	}
	return found
}

func journal(b *bed, kinds ...string) []entry { return entries(b, b.CA("events", "--json"), kinds...) }

// stubbornServer configures an MCP server that ignores the end of its input.
// Its argv has the word "stubborn". It first runs the given lines of shell.
func stubbornServer(b *bed, first ...string) {
	b.Write(b.Root+"/stubborn", "#!/bin/sh\n"+strings.Join(first, "\n")+`
while read -r line; do
	id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) printf '{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}}\n' "$id" ;;
	*'"tools/list"'*) printf '{"jsonrpc":"2.0","id":%s,"result":{"tools":[]}}\n' "$id" ;;
	*'"id":'*) printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}\n' "$id" ;;
	esac
done
trap '' HUP
while :; do sleep 1; done
`)
	b.Write(b.Home+"/.copilot/mcp-config.json", fmt.Sprintf(`{"mcpServers":{"s":{"type":"local","command":%q,"args":[],"tools":["*"]}}}`, b.Root+"/stubborn"))
}
