package copilot

import (
	"slices"
	"strings"
	"testing"

	"ca/internal/program"
	"ca/internal/program/kit"
)

const (
	idA = "aaaaaaaa-0000-4000-8000-000000000000"
	idB = "bbbbbbbb-0000-4000-8000-000000000000"
)

func parseArgv(argv []string, aliases ...string) (kit.Command, bool) {
	c, _ := kit.CommandOf(argv)
	return recognise(c, aliases)
}

func TestParseArgv(t *testing.T) {
	for argv, want := range map[string]string{
		"/x/copilot --session-id=" + idA:                        "interactive " + idA,
		"node /usr/bin/copilot --yolo --session-id " + idA:      "interactive " + idA,
		"node --no-warnings /x/@github/copilot/npm-loader.js":   "interactive ",
		"copilot --resume " + strings.ToUpper(idA):              "interactive " + idA,
		"copilot --resume aaaa":                                 "interactive ",
		"copilot -i --session-id=" + idA:                        "interactive ",
		"my-launcher --model m":                                 "interactive ",
		"copilot -p hello --session-id " + idA:                  "batch " + idA,
		"copilot --headless --stdio":                            "batch ",
		"/sdk/copilot-runtime":                                  "batch ",
		"copilot mcp list":                                      "batch ",
		"vim copilot":                                           "",
		"tmux new-session copilot --session-id=" + idA:          "",
		"bash -c copilot":                                       "",
		"node /app/index.js":                                    "",
		"copilot-language-server --stdio":                       "",
		"tail -f /home/me/.copilot/logs/process-1-2.log --yolo": "",
	} {
		got := ""
		if c, ok := parseArgv(strings.Fields(argv), "my-launcher"); ok && c.Interactive {
			got = "interactive " + c.StartedOn
		} else if ok {
			got = "batch " + c.StartedOn
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", argv, got, want)
		}
	}
}

func TestStartArgs(t *testing.T) {
	for extra, want := range map[string]string{
		"":                                    "--log-level=info",
		"--log-level none --model m":          "--log-level=info --model m",
		"--log-level=debug":                   "--log-level=debug",
		"--name x -r --yolo -C /old -i hello": "--log-level=info --yolo",
	} {
		if got := strings.Join(startArgs(idA, "/ws", strings.Fields(extra), ""), " "); got != "--session-id="+idA+" -C /ws "+want {
			t.Errorf("%q: got %q, want it to end in %q", extra, got, want)
		}
	}
}

func TestGivenFlags(t *testing.T) {
	for members, want := range map[string]string{
		"--session-id=" + idA + " --model m --remote":                                 "--model m --remote",
		"--session-id=" + idA + " --yolo":                                             "--yolo",
		"--model m > --model m --yolo --session-id " + idB:                            "--model m",
		"--model m --yolo --session-id " + idB:                                        "--model m",
		"--prefer-version 1.0.63 --yolo --add-dir /x --session-id=" + idB + " --plan": "--add-dir /x --plan",
	} {
		var in program.Instance
		for args := range strings.SplitSeq(members, " > ") {
			in.Members = append(in.Members, program.Member{Args: strings.Fields(args)})
		}
		if got := strings.Join(Driver("").GivenFlags(in), " "); got != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}

func TestKeepsAwake(t *testing.T) {
	for argv, want := range map[string]bool{
		"/usr/bin/caffeinate|-dis|-w|42":                        true,
		"systemd-inhibit|--what=idle|--who=Copilot CLI|bash|-c": true,
		"caffeinate|-i|make|release":                            false,
		"systemd-inhibit|make":                                  false,
	} {
		if got := keepsAwake(strings.Split(argv, "|")); got != want {
			t.Errorf("%s: got %t", argv, got)
		}
	}
}

func FuzzArgv(f *testing.F) {
	f.Add("node\x00/bin/copilot\x00--session-id=" + idA + "\x00-i\x00-p")
	f.Add("copilot\x00\x00--resume")
	f.Fuzz(func(t *testing.T, text string) {
		c, ok := parseArgv(strings.Split(text, "\x00"))
		if !ok {
			return
		}
		if !slices.Equal(syntax.Parse(c.Args).Args(), c.Args) {
			t.Fatalf("%q came back as %q", c.Args, syntax.Parse(c.Args).Args())
		}
		if got, _ := parseArgv(append([]string{"copilot"}, startArgs(idB, "/ws", c.Args, "")...)); got.StartedOn != idB {
			t.Fatalf("with the flags %q a start is on session %q", c.Args, got.StartedOn)
		}
	})
}
