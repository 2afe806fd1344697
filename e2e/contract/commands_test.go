package contract

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"ca/e2e/internal/testbed"
)

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z]`)
	helpFlag    = regexp.MustCompile(`(?m)^ +((?:-\w, )?--[a-z-]+)( \w)?`)
)

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	b := testbed.New(t, tools, tools.StandIn)
	var lines []string
	for queue := []string{"ca"}; len(queue) > 0; queue = queue[1:] {
		help := b.CA(append(strings.Fields(queue[0])[1:], "--help")...)
		for _, m := range helpCommand.FindAllStringSubmatch(help, -1) {
			queue = append(queue, queue[0]+" "+m[1])
		}
		for _, m := range helpFlag.FindAllStringSubmatch(help, -1) {
			if m[2] != "" {
				m[1] += " VALUE"
			}
			lines = append(lines, queue[0]+" "+m[1])
		}
	}
	keeps(t, "flags.txt", lines)
}

// shape lists every path in a JSON value, with the type of what is there.
func shape(path string, value json.RawMessage) (lines []string) {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	kind := map[byte]string{'{': "object", '[': "array", '"': "string", 't': "boolean", 'f': "boolean", 'n': "null"}[value[0]]
	switch kind {
	case "":
		kind = "number"
	case "object":
		_ = json.Unmarshal(value, &fields)
	case "array":
		_ = json.Unmarshal(value, &items)
	}
	for name, field := range fields {
		lines = append(lines, shape(path+"."+name, field)...)
	}
	for _, item := range items {
		lines = append(lines, shape(path+"[]", item)...)
	}
	return append(lines, path+" "+kind)
}

// The fleet is taken through enough states to fill every list, and to show
// each field that may be null both ways.
func TestJSONShapesAndExitCodes(t *testing.T) {
	t.Parallel()
	b := testbed.New(t, tools, tools.StandIn)
	var lines []string
	run := func(label string, args ...string) {
		r := b.Run("ca", append(args, "--json")...)
		lines = append(lines, fmt.Sprintf("%s: exit %d", label, r.Code))
		for line := range strings.Lines(r.Out) {
			lines = append(lines, shape(label+": ", testbed.Decode[json.RawMessage](b, line))...)
		}
	}
	b.Write(b.Root+"/bin/systemctl", "#!/bin/sh\necho active\n")
	b.Write(b.Home+"/.config/remote-agent-stack/config", "touch skipped\n")
	b.Config("[agents.never]\n")
	b.CA("service", "install", "--manager=systemd")
	run("service status", "service", "status", "--manager=systemd")
	run("version", "version")
	run("config", "config")
	run("status, never run", "status", "never")
	run("pin, none", "pin", "never")

	run("up", "up", "alpha")
	b.CA("restart", "alpha", "--", "--model", "m")
	run("send", "send", "alpha", "first", "--wait")
	first := b.Pin("alpha")
	b.CA("send", "alpha", "--command", "/new")
	b.Ask("alpha", "second")
	b.Until("the pin has moved", func() bool { return b.Pin("alpha") != first })
	run("wait", "wait", "alpha")
	run("ls", "ls")
	run("status", "status", "alpha")
	run("pin", "pin", "alpha")
	run("sessions", "sessions", "alpha")
	b.Write(b.Session(b.Pin("alpha"))+"/inuse.4194304.lock", "4194304\n")
	run("who", "who", b.Pin("alpha"))
	run("doctor", "doctor")
	run("drain --dry-run", "drain", "--dry-run")

	b.CA("send", "alpha", "[gate go]")
	run("stop, busy", "stop", "alpha")
	run("wait, timed out", "wait", "alpha", "--timeout", "100ms")
	b.Model.Open("go")
	b.Start("", "sh", "-c", `cd "$0" && exec sleep 600`, b.Workspace("alpha"))
	b.Until("something works in the folder", func() bool { return len(b.Find("sleep 600")) == 1 })
	run("drain", "drain")

	log := b.Session(b.Pin("alpha")) + "/events.jsonl"
	b.Write(log, b.Read(log)+"garbage\n")
	run("repair", "repair", "alpha")
	b.Must(os.Rename(b.Home+"/copilot-workspace", b.Home+"/moved"))
	run("migrate", "migrate", b.Home+"/copilot-workspace", b.Home+"/moved")
	run("resume", "resume")
	run("restart", "restart", "alpha")
	run("new", "new", "alpha")
	run("stop", "stop", "alpha")
	run("stop, unknown agent", "stop", "nobody")
	run("events", "events")
	keeps(t, "json.txt", lines)
}
